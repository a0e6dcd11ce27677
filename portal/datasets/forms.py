from collections.abc import Iterable
from typing import Any

from django import forms

from cxrcore.datasets import FIELDS
from cxrcore.datasets.download import CATALOGUE
from cxrcore.datasets.export import FORMATS
from cxrcore.errors import CxrError
from portal.accounts.models import Project
from portal.datasets.models import NAME_LENGTH, Dataset, Intake
from portal.datasets.services.surveying import Options


class NameForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH, label="Dataset name")

    def clean_name(self) -> str:
        # It becomes the source, which starts each patient's id and combined images' names.
        name = " ".join(self.cleaned_data["name"].split())
        if "/" in name or not name.isprintable():
            raise forms.ValidationError("A dataset's name cannot hold a slash or a control code.")
        return name

    def valid_name(self) -> str:
        """For a request that has no form to show its errors in."""
        if not self.is_valid():
            raise CxrError(f"Name: {self.errors['name'][0]}")
        return self.cleaned_data["name"]


class ServerPathForm(NameForm):
    path = forms.CharField(
        label="Folder, zip or label file",
        max_length=1000,
        widget=forms.TextInput({"list": "server-paths", "autocomplete": "off"}),
    )
    field_order = ["path", "name"]


class DownloadForm(NameForm):
    public_set = forms.ChoiceField(
        choices=[(key, public.title) for key, public in CATALOGUE.items()]
    )
    accept = forms.BooleanField(label="I accept the terms of the chosen set")


class CombineForm(NameForm):
    parts = forms.ModelMultipleChoiceField(
        Dataset.objects.none(), label="Datasets", widget=forms.CheckboxSelectMultiple
    )
    field_order = ["parts", "name"]

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        self.fields["parts"].queryset = project.datasets.ready().order_by("name")  # type: ignore[attr-defined]

    def clean_parts(self) -> list[Dataset]:
        if len(parts := list(self.cleaned_data["parts"])) < 2:
            raise forms.ValidationError("Choose at least two.")
        return parts


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=list(FORMATS.items()), initial=next(iter(FORMATS)))


def class_names(data: Any) -> dict[str, str]:
    """From rows of `class` and `new_name` inputs. Names, not positions: the page may be stale."""
    pairs = zip(data.getlist("class"), data.getlist("new_name"), strict=False)
    return {old: new for old, new in pairs if new != old}


class PreviewForm(forms.Form):
    """How to read the files. A change here needs a new preview; a class's new name does not."""

    all_views = forms.BooleanField(required=False, label="Keep lateral views and CT slices")

    def __init__(self, intake: Intake, data: Any) -> None:
        self.before = Options(**intake.options)
        self.table = (intake.preview or {}).get("table")
        super().__init__(data, initial={"all_views": self.before.all_views})
        if self.table:
            headers = [("", "None"), *((header, header) for header in self.table["headers"])]
            for field, description in FIELDS.items():
                self.fields[f"column_{field}"] = forms.ChoiceField(
                    label=description,
                    choices=headers,
                    required=False,
                    initial=self.table["columns"].get(field, ""),
                )

    def columns(self) -> Iterable[forms.BoundField]:
        return [field for field in self if field.name.startswith("column_")]

    def options(self, classes: dict[str, str]) -> Options:
        columns = self.before.columns
        if any(name.startswith("column_") for name in self.changed_data):
            columns = {field: self.cleaned_data[f"column_{field}"] for field in FIELDS}
        return Options(columns, classes, self.cleaned_data["all_views"])
