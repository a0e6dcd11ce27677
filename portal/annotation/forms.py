from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet

from cxrcore.datasets.labels import class_key, is_no_finding
from portal.accounts.models import Project
from portal.annotation.models import ReadingStudy, Worklist
from portal.annotation.services.proposals import detectors
from portal.annotation.services.studies import possible_readers
from portal.datasets.models import NAME_LENGTH, Item
from portal.datasets.services.counts import summary
from portal.experiments.models import Bundle

MAX_CLASSES = 50
MAX_READS = 20
USUAL_CLASS = "COVID-19"


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class StudyForm(forms.ModelForm):
    """For an instance that already has its project and dataset."""

    images = forms.ChoiceField()
    sample = forms.IntegerField(
        label="Random sample",
        required=False,
        min_value=1,
        help_text="How many images. Leave empty for all.",
    )
    names = forms.CharField(
        label="Only these files",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One file name on each line.",
    )
    classes = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="What readers can mark, one on each line. They can always choose No finding, "
        "Unreadable and a COVID-19 appearance grade too.",
    )
    readers = forms.ModelMultipleChoiceField(
        User.objects.none(), widget=forms.CheckboxSelectMultiple
    )
    reads_per_image = forms.IntegerField(
        label="Reads per image",
        min_value=1,
        max_value=MAX_READS,
        help_text="By different readers. With one, that read stands.",
    )
    min_iou = forms.FloatField(
        label="Least overlap of agreeing boxes",
        min_value=0.01,
        max_value=1,
        help_text="As IoU. Less goes to adjudication.",
    )

    class Meta:
        model = ReadingStudy
        fields = ["name", "classes", "reads_per_image", "blind", "min_iou", "adjudicator"]
        labels = {"blind": "Read blind"}
        help_texts = {
            "name": "Blind readers see it, so it should give nothing away.",
            "blind": "Until they sign off, readers see no label, file name or result anywhere in "
            "the project. That includes you, if you read.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        dataset = self.instance.dataset
        people = possible_readers(self.instance.project)
        self.fields["readers"].queryset = people  # type: ignore[attr-defined]
        self.fields["adjudicator"] = forms.ModelChoiceField(
            people, required=False, empty_label="Any manager", help_text="Settles disagreements."
        )
        self.counts = summary(dataset)
        items = dataset.items.filter(excluded=False)
        self.subsets = {
            "all": ("All", items),
            "unread": ("In no reading study yet", items.filter(cases=None)),
            "unlabelled": ("Unlabelled", items.filter(labels=[])),
            "reread": ("Sent to be read again", items.exclude(reread=None)),
        } | {
            f"class:{name}": (
                f"Labelled {name}",
                items.filter(labels__in=self.counts.label_sets_with(name)),
            )
            for name in self.counts.classes
        }
        self.fields["images"].choices = [  # type: ignore[attr-defined]
            (key, f"{title} ({count:,})")
            for key, (title, subset) in self.subsets.items()
            if (count := subset.count()) or key == "all"
        ]
        findings = [name for name in self.counts.classes if not is_no_finding(name)]
        self.initial = {
            **self.initial,
            "name": f"Reading study {self.instance.project.reading_studies.count() + 1}",
            "classes": "\n".join(findings or [USUAL_CLASS]),
            "reads_per_image": min(2, len(people)),
            "readers": people if len(people) == 1 else [],
        }

    def clean_classes(self) -> list[str]:
        """Spelt as the dataset spells them, so that reading never splits a class in two."""
        names = {class_key(name): name for name in _lines(self.cleaned_data["classes"])}
        known = {class_key(name): name for name in self.counts.classes}
        classes = [known.get(key, name) for key, name in names.items() if not is_no_finding(name)]
        if len(classes) > MAX_CLASSES or any(len(name) > NAME_LENGTH for name in classes):
            raise forms.ValidationError(
                f"Give at most {MAX_CLASSES} classes, of up to {NAME_LENGTH} characters each."
            )
        return classes

    def clean_names(self) -> list[int]:
        """The ids of the named items. A name may leave its folders out."""
        wanted = set(_lines(self.cleaned_data["names"]))
        items = self.instance.dataset.items.values_list("pk", "name") if wanted else []
        found = {pk: hit for pk, name in items if (hit := wanted & {name, name.split("/")[-1]})}
        if missing := sorted(wanted.difference(*found.values())):
            raise forms.ValidationError(f"The dataset has no {', '.join(missing[:5])}.")
        return list(found)

    def items(self) -> QuerySet[Item]:
        _, items = self.subsets[self.cleaned_data["images"]]
        return items.filter(pk__in=named) if (named := self.cleaned_data["names"]) else items


class AssistForm(forms.Form):
    detector = forms.ModelChoiceField(Bundle.objects.none(), required=False, empty_label="None")
    uncertain_first = forms.BooleanField(label="Least certain images first", required=False)

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args)
        self.detectors = detectors(project)
        self.fields["detector"].queryset = self.detectors  # type: ignore[attr-defined]


class HandOverForm(forms.Form):
    worklist = forms.ModelChoiceField(Worklist.objects.none(), label="From", empty_label=None)
    successor = forms.ModelChoiceField(User.objects.none(), label="To")

    def __init__(self, study: ReadingStudy, *args: Any) -> None:
        super().__init__(*args)
        self.fields["worklist"].queryset = study.worklists.filter(closed=None)  # type: ignore[attr-defined]
        self.fields["successor"].queryset = possible_readers(study.project)  # type: ignore[attr-defined]


class RereadForm(forms.Form):
    item = forms.IntegerField()
    note = forms.CharField(required=False, max_length=2000)
