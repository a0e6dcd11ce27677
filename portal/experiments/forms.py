from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from cxrcore.datasets.labels import class_key
from cxrcore.datasets.selection import OTHERS, merged_names
from cxrcore.errors import CxrError
from cxrcore.recipe import Recipe
from cxrcore.registry import default_model, discover, get_plugin
from portal.accounts.models import Project
from portal.datasets.models import Dataset
from portal.datasets.services import class_counts, has_boxes
from portal.experiments.models import COMMENT_LENGTH, NAME_LENGTH, Bundle, Experiment
from portal.experiments.recipe_fields import SCHEMA, as_text, recipe_fields
from portal.experiments.services.planning import Comparison, make_recipes

PRESETS = {
    "default": "Our advice; fits two cores",
    "paper": "As published; may need a GPU",
    "smoke": "A very short trial",
}
COMPARISONS = {
    Comparison.NONE: "Nothing: run this model alone",
    Comparison.MODELS: "Other models",
    Comparison.ABLATION: "Paper A's ablation: original, balanced, augmented",
    Comparison.BASELINES: "Paper B's baselines: MobileNetV2, VGG-16, ResNet-50, Faster R-CNN",
}
FOLD_FIELDS = ("folds", "split")
RENAME = "rename:"


class LaunchForm(forms.Form):
    """Always bound, since the page previews whatever is chosen so far."""

    dataset = forms.ModelChoiceField(Dataset.objects.none(), empty_label=None)
    leave_out = forms.MultipleChoiceField(required=False)
    external = forms.ModelChoiceField(
        Dataset.objects.none(),
        required=False,
        empty_label="None",
        label="External test set",
        help_text="Every fold's model also scores this dataset. Another hospital's is best.",
    )
    model = forms.ChoiceField()
    preset = forms.ChoiceField()
    compare = forms.ChoiceField(
        choices=list(COMPARISONS.items()), label="Compare on the same folds with"
    )
    rivals = forms.MultipleChoiceField(
        required=False, widget=forms.CheckboxSelectMultiple, label="Other models"
    )
    name = forms.CharField(required=False, max_length=NAME_LENGTH, label="Name (optional)")

    def __init__(self, project: Project, query: QueryDict) -> None:
        """The project must have a dataset."""
        data, plugins = query.copy(), discover().plugins
        datasets = project.datasets.ready()
        data.setdefault("dataset", str(datasets[0].pk))
        dataset = next((one for one in datasets if str(one.pk) == data["dataset"]), datasets[0])
        self.suggested = default_model(has_boxes(dataset))
        # A model that was only suggested, for another dataset, gives way to this one's.
        if data.get("model") in (None, data.get("suggested")):
            data["model"] = self.suggested
        data.setdefault("compare", Comparison.NONE)
        self.plugin = plugins.get(str(data["model"])) or next(iter(plugins.values()))
        self.counts = class_counts(dataset)
        # Choices that were made for another dataset or model do not carry over.
        data.setlist("leave_out", [c for c in data.getlist("leave_out") if c in self.counts])
        if data.get("preset") not in self.plugin.presets:
            data["preset"] = "default"
        if data.get("head") not in self.plugin.heads:
            data["head"] = ""
        super().__init__(data)

        fields: dict[str, Any] = self.fields
        fields["dataset"].queryset = fields["external"].queryset = datasets
        fields["leave_out"].choices = {name: name for name in self.counts}
        fields["model"].choices = {name: name for name in plugins}
        fields["rivals"].choices = {name: name for name in plugins}
        fields["preset"].choices = {name: name for name in self.plugin.presets}
        for name in self.counts:
            fields[RENAME + name] = forms.CharField(required=False, max_length=100, label=name)
        fields |= recipe_fields(self.plugin, self.plugin.recipe(str(data["preset"])))

    def address(self) -> str:
        """The choices as a query to share, without the blank fields."""
        chosen = {name: self[name].value() for name in self.fields}
        return urlencode({name: value for name, value in chosen.items() if value}, doseq=True)

    def class_rows(self) -> list[dict[str, Any]]:
        left_out = self["leave_out"].value()
        return [
            {"name": name, "images": count, "rename": self[RENAME + name], "out": name in left_out}
            for name, count in self.counts.items()
        ]

    def presets(self) -> dict[str, str]:
        return {name: PRESETS[name] for name in PRESETS if name in self.plugin.presets}

    def fold_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in FOLD_FIELDS]

    def advanced_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in SCHEMA if name in self.fields and name not in FOLD_FIELDS]

    def changed_advanced(self) -> bool:
        return any(field.value() for field in self.advanced_fields())

    def recipes(self) -> dict[str, Recipe]:
        """Raises CxrError for anything wrong with the form."""
        if not self.is_valid():
            problems = (f"{self[name].label}: {errors[0]}" for name, errors in self.errors.items())
            raise CxrError(" ".join(problems))
        chosen = self.cleaned_data
        changes = {name: chosen[name] for name in SCHEMA if chosen.get(name) not in (None, "")}
        changes |= self._class_choice()
        return make_recipes(
            chosen["model"], chosen["preset"], changes, chosen["compare"], chosen["rivals"]
        )

    def kept_classes(self) -> dict[str, str]:
        """Each class that is not left out, and what it is to be called."""
        kept = (name for name in self.counts if name not in self.cleaned_data["leave_out"])
        return {name: self.cleaned_data[RENAME + name] or name for name in kept}

    def _class_choice(self) -> dict[str, Any]:
        left_out, names = self.cleaned_data["leave_out"], self.kept_classes()
        if left_out and not names:
            raise CxrError("Every class is left out. Keep at least one.")
        merge = {old: new for old, new in names.items() if old != new}
        for name in left_out:
            if class_key(name) in map(class_key, merge.values()):
                raise CxrError(f"“{name}” is left out, so no other class can take that name.")
        return {"merge": merge, "classes": sorted(set(names.values())) if left_out else ()}


def clone_query(experiment: Experiment) -> QueryDict:
    """What fills the launch form in as this experiment had it."""
    recipe = Recipe(**experiment.recipe)
    preset = get_plugin(recipe.model).recipe(recipe.preset)
    query = QueryDict(mutable=True)
    chosen: Mapping[str, Any] = {
        "dataset": experiment.dataset_id,
        "external": experiment.external_id,
        "model": recipe.model,
        "preset": recipe.preset,
        **{
            name: value
            for name, value in recipe
            if name in SCHEMA and value != getattr(preset, name)
        },
    }
    query.update({name: as_text(value) for name, value in chosen.items() if value is not None})
    if experiment.dataset:
        present = list(class_counts(experiment.dataset))
        known = {*map(class_key, present)}  # classes may have been renamed since
        merge = {k: v for k, v in recipe.merge.items() if k == OTHERS or class_key(k) in known}
        for old, new in merged_names(present, merge, recipe.classes).items():
            if recipe.classes and new not in experiment.classes:
                query.appendlist("leave_out", old)
            elif old != new:
                query[RENAME + old] = new
    return query


class EvaluateForm(forms.Form):
    dataset = forms.ModelChoiceField(Dataset.objects.none(), empty_label=None)

    def __init__(self, bundle: Bundle, data: QueryDict | None = None) -> None:
        super().__init__(data)
        field: Any = self.fields["dataset"]
        field.queryset = bundle.project.datasets.ready()
        field.initial = field.queryset.exclude(experiments__bundle=bundle).first()


class GalleryForm(forms.Form):
    """Only draws the filters: a value that matches nothing finds nothing."""

    show = forms.ChoiceField(
        choices=[("errors", "Errors"), ("all", "Right and wrong"), ("commented", "With comments")]
    )
    truth = forms.ChoiceField(required=False)
    predicted = forms.ChoiceField(required=False)

    def __init__(self, classes: Sequence[str], filters: dict[str, str]) -> None:
        super().__init__(initial=filters)
        fields: dict[str, Any] = self.fields
        choices = {"": "Any"} | {name: name for name in classes}
        fields["truth"].choices = fields["predicted"].choices = choices


class CommentForm(forms.Form):
    text = forms.CharField(
        max_length=COMMENT_LENGTH,
        label="Comment",
        widget=forms.Textarea({"rows": 3, "placeholder": "What may have misled the model?"}),
    )
