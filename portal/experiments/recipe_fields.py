"""Form fields generated from the recipe, so that a new recipe field needs no change here."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms

from cxrcore.recipe import Recipe
from cxrcore.registry import Plugin

# The launch page has controls of its own for these.
ASKED_ELSEWHERE = ("model", "preset", "classes", "merge")
SCHEMA: Mapping[str, Mapping[str, Any]] = {
    name: schema
    for name, schema in Recipe.model_json_schema()["properties"].items()
    if name not in ASKED_ELSEWHERE
}


def recipe_fields(plugin: Plugin, preset: Recipe) -> dict[str, forms.Field]:
    """A field left blank keeps the preset's value, which it shows. The recipe does the checking."""
    fields = {}
    for name, schema in SCHEMA.items():
        if name == "head" and not plugin.heads:
            continue
        choices = plugin.heads if name == "head" else schema.get("enum")
        field = _field(schema, choices, as_text(getattr(preset, name)))
        field.required, field.help_text = False, schema.get("description", "")
        fields[name] = field
    return fields


def as_text(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _field(schema: Mapping[str, Any], choices: Iterable[str] | None, preset: str) -> forms.Field:
    keep = ("", f"{preset} (preset)")
    if schema["type"] == "boolean":
        options = [keep, ("yes", "yes"), ("no", "no")]
        return forms.TypedChoiceField(choices=options, coerce="yes".__eq__, empty_value=None)
    if choices:
        return forms.ChoiceField(choices=[keep, *((choice, choice) for choice in choices)])
    kinds = {"integer": forms.IntegerField, "number": forms.FloatField}
    field = kinds.get(schema["type"], forms.CharField)()
    field.widget.attrs["placeholder"] = preset or "none"
    return field
