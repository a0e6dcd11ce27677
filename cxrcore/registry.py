"""The plugin contract, and discovery through the `cxrcore.plugins` entry point.

A plugin describes a model and points at its `cxrcore.network.Network`. Its package must import
quickly and without torch. In return, core reads, splits, augments, trains, scores and serves.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ValidationError

from cxrcore.errors import CxrError
from cxrcore.recipe import Recipe

if TYPE_CHECKING:
    from cxrcore.network import Network

Task = Literal["classification", "detection"]


@dataclass(frozen=True)
class Claim:
    """A published figure. Papers mean different things by "accuracy", so each names its measure."""

    measure: str
    value: float


@dataclass(frozen=True, kw_only=True)
class Plugin:
    name: str
    task: Task
    summary: str
    network: str  # "module:callable", called with the recipe and the number of classes
    presets: Mapping[str, Mapping[str, Any]]  # recipe fields for paper, default and smoke
    heads: tuple[str, ...] = ()  # the values that `head` may take
    size_step: int = 1  # `image_size` must be a multiple of this
    min_confidence: float = 0.1  # a detector whose best box scores less answers "unclear"
    # For time estimates: about how many images of 256 px it trains on in a second, on two cores.
    pace: float = 10
    paper: str = ""
    claims: tuple[Claim, ...] = ()

    def recipe(self, preset: str = "default", **changes: Any) -> Recipe:
        """A preset with changes, checked."""
        if preset not in self.presets:
            raise CxrError(f"{self.name} has no preset {preset!r}. Use {', '.join(self.presets)}.")
        if "epochs" in changes:  # whoever names them means exactly so many
            changes.setdefault("min_steps", 0)
        try:
            recipe = Recipe(
                **{**self.presets[preset], **changes, "model": self.name, "preset": preset}
            )
        except ValidationError as error:
            raise CxrError("; ".join(map(_explain, error.errors()))) from None
        if recipe.head not in (self.heads or ("",)):
            offer = f"Use {', '.join(self.heads)}." if self.heads else "It has only one."
            raise CxrError(f"{self.name} has no head {recipe.head!r}. {offer}")
        if recipe.image_size % self.size_step:
            raise CxrError(
                f"{self.name} needs an image_size that is a multiple of {self.size_step}."
            )
        return recipe

    def build(self, recipe: Recipe, num_classes: int) -> "Network":
        """The network with random weights. Nothing is downloaded."""
        try:
            factory = resolve_name(self.network)
        except Exception as error:
            raise CxrError(_broken(self.name, error)) from error
        return factory(recipe, num_classes)


@dataclass(frozen=True)
class Registry:
    plugins: dict[str, Plugin] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)  # name → what went wrong


@cache
def discover() -> Registry:
    registry = Registry()
    for entry in sorted(entry_points(group="cxrcore.plugins"), key=lambda entry: entry.name):
        try:
            plugin = entry.load()
            if not isinstance(plugin, Plugin) or plugin.name != entry.name:
                raise TypeError(f"{entry.value} is not a Plugin named {entry.name!r}")
            for preset in {"default", *plugin.presets}:
                plugin.recipe(preset)
        except Exception as error:  # a stranger's code may raise anything
            registry.broken[entry.name] = _broken(entry.name, error)
        else:
            registry.plugins[entry.name] = plugin
    return registry


def get_plugin(name: str) -> Plugin:
    registry = discover()
    if name in registry.plugins:
        return registry.plugins[name]
    unknown = f"There is no model {name!r}. Use one of {', '.join(registry.plugins)}."
    raise CxrError(registry.broken.get(name, unknown))


def default_model(has_boxes: bool) -> str:
    return "timm-detector" if has_boxes else "timm-classifier"


def _broken(name: str, error: Exception) -> str:
    return f"The plugin {name} is broken ({type(error).__name__}: {error}). Repair or uninstall it."


def _explain(problem: Mapping[str, Any]) -> str:
    where = ".".join(map(str, problem["loc"])) or "recipe"
    if problem["type"] == "extra_forbidden":
        return f"{where} is not a recipe field (`cxr models --fields` lists them)"
    return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
