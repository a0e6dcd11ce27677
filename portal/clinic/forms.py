from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from portal.accounts.models import Project
from portal.clinic.models import Clinic
from portal.clinic.services.publishing import NAME


class PublishForm(forms.Form):
    name = forms.RegexField(
        f"^{NAME}$",
        max_length=50,
        help_text="What clinics ask for. Under a name that exists, this becomes its next version.",
        error_messages={"invalid": "Use lower-case letters, digits and hyphens."},
    )
    reason = forms.CharField(
        label="Reason to publish anyway",
        max_length=500,
        widget=forms.Textarea({"rows": 2}),
        help_text="It is recorded under your name, and clinics read it in every answer.",
    )

    def __init__(
        self, *arguments: Any, classes: Sequence[str], needs_reason: bool, **named: Any
    ) -> None:
        super().__init__(*arguments, **named)
        # By position, because a class's name may be any text.
        self.targets = {name: f"target_{at}" for at, name in enumerate(classes)}
        for name, field in self.targets.items():
            self.fields[field] = forms.FloatField(
                required=False,
                min_value=1,
                max_value=100,
                widget=forms.NumberInput({"aria-label": f"Target sensitivity for {name}"}),
            )
        if not needs_reason:
            del self.fields["reason"]

    def sensitivities(self) -> dict[str, float]:
        given = {name: self.cleaned_data.get(field) for name, field in self.targets.items()}
        return {name: percent / 100 for name, percent in given.items() if percent}


class NewClinicForm(forms.Form):
    name = forms.CharField(label="New clinic", max_length=100)

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(data)
        self.project = project

    def clean_name(self) -> str:
        # A namesake's key would open the first clinic's batches.
        name = " ".join(self.cleaned_data["name"].split())
        if self.project.clinics.filter(name=name).exists():
            raise forms.ValidationError("A clinic has this name. For another key, open its page.")
        return name


class ClinicForm(forms.ModelForm):
    requests_per_minute = forms.IntegerField(
        min_value=1, max_value=1_000_000, help_text="For each of its keys."
    )

    class Meta:
        model = Clinic
        fields = ("requests_per_minute", "keep_images", "suspended")
        labels = {"keep_images": "Keep the images that it sends"}


class UsageForm(forms.Form):
    days = forms.TypedChoiceField(
        label="Period",
        choices=[(days, f"Last {days} days") for days in (7, 30, 90, 365)],
        coerce=int,
    )
    clinic = forms.ModelChoiceField(Clinic.objects.none(), required=False, empty_label="Everyone")
    model = forms.ModelChoiceField(Clinic.objects.none(), required=False, empty_label="All models")

    def __init__(self, project: Project, query: dict[str, Any]) -> None:
        super().__init__({"days": 30} | query)
        for name, choices in (("clinic", project.clinics), ("model", project.published_models)):
            self.fields[name].queryset = choices.all()  # type: ignore[attr-defined]
