"""What a model bundle says about itself, and what it answers."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from cxrcore.datasets.model import Box
from cxrcore.recipe import Recipe
from cxrcore.registry import Task

FORMAT = 1

Compiled = Literal["none", "float", "bfloat16", "int8"]


class Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    name: str  # the plugin's, until the model is published under its own
    version: str  # a digest of the weights, until the model is published under a number
    task: Task
    classes: tuple[str, ...]  # every possible answer
    box_classes: tuple[str, ...] = ()  # those that a detector draws; the rest is "no finding"
    recipe: Recipe
    calibration: tuple[float, float] = (1.0, 0.0)  # slope and offset, fitted on validation data
    thresholds: dict[str, float] = {}  # a class named here is the answer from this probability up
    unclear_margin: float = 0.1  # the two likeliest classes are a close call within this
    min_confidence: float = 0.1  # a detector's answer is unclear when its best box scores less
    compiled: Compiled = "none"
    training: dict[str, Any] = {}  # images, patients, sources, epochs, history, device, seconds
    versions: dict[str, str] = {}
    results: dict[str, Any] = {}  # cross-validated metrics, on the final model's card
    audit: dict[str, Any] = {}
    limits: tuple[str, ...] = ()  # sentences that travel with every answer


class ModelName(BaseModel):
    name: str
    version: str
    limits: tuple[str, ...] = ()


class Result(BaseModel):
    """The answer for one file, the same through every interface."""

    file: str
    status: Literal["ok", "rejected", "error"]
    reason: str | None = None
    label: str | None = None
    unclear: bool = False
    probabilities: dict[str, float] = {}
    boxes: list[Box] = []
    warnings: list[str] = []
    model: ModelName
