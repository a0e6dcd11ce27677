"""What requests may hold, and what the schema says of the answers."""

from copy import copy
from typing import Any

from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel, Field
from rest_framework import serializers

from cxrcore.inference.card import ModelName, Result
from portal.clinic.models import Call
from portal.clinic.services.publishing import NAME


def model_field() -> serializers.Field:
    return serializers.RegexField(
        f"^({NAME})?$",
        default="",
        allow_blank=True,
        help_text="A published model's name. Without it, the default model answers.",
    )


@extend_schema_field({"type": "string", "format": "binary"})
class Upload(serializers.FileField):
    """An empty file gets through, to be reported as any other bad file is."""

    default_error_messages = {
        "required": "No file was sent under this name.",
        "invalid": "This is text, not a file. With curl, put @ before the file's name.",
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_empty_file=True, **options)


class PredictSerializer(serializers.Serializer):
    image = Upload(help_text="DICOM, PNG or JPEG, up to 256 MB and 100 megapixels.")
    model = model_field()
    min_score = serializers.FloatField(
        required=False,
        min_value=0,
        max_value=1,
        help_text="Leave out boxes under this score. 0 includes each class's best box.",
    )
    overlay = serializers.BooleanField(default=False, help_text="Add the result as a picture.")
    dicom = serializers.BooleanField(
        default=False, help_text="Add DICOM results. The image must be DICOM too."
    )

    def get_fields(self) -> dict[str, serializers.Field]:
        # DRF's deep copy builds each field anew for every request. None here holds another field.
        return {name: copy(field) for name, field in self._declared_fields.items()}


class NewBatchSerializer(serializers.Serializer):
    images = serializers.ListField(
        child=Upload(), min_length=1, help_text="Images and zips. Repeat the field for each."
    )
    model = model_field()


class DicomFiles(BaseModel):
    structured_report: str = Field(description="A DICOM file, in base64.")
    secondary_capture: str = Field(description="A DICOM file, in base64.")


class Answer(Result):
    """The result, with what else the request asked for if the image had a diagnosis."""

    overlay: str | None = Field(default=None, description="A PNG, in base64.")
    dicom: DicomFiles | None = None


class RankedResult(Result):
    risk: float | None = Field(description="The probability of any finding.")


class BatchStatus(BaseModel):
    id: str
    state: str = Field(description="queued, running, done, failed or cancelled.")
    progress: float
    error: str
    created: str
    model: ModelName


class Worklist(BatchStatus):
    results: list[RankedResult] = Field(description="Highest risk first. Empty until done.")


class ModelDescription(ModelName):
    default: bool
    task: str
    classes: tuple[str, ...]
    thresholds: dict[str, float]


class CallSerializer(serializers.ModelSerializer):
    model = serializers.CharField(source="release.model.name", allow_null=True)
    version = serializers.CharField(source="release.version", allow_null=True)

    class Meta:
        model = Call
        fields = (
            *("id", "time", "caller", "channel", "model", "version"),
            *("outcome", "label", "unclear", "milliseconds"),
        )


class LogQuerySerializer(serializers.Serializer):
    before = serializers.IntegerField(
        default=2**63 - 1, min_value=1, max_value=2**63 - 1, help_text="Only ids below this one."
    )
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)
