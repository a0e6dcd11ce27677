"""The shapes of the API's requests and answers."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from cxrcore.recipe import Recipe
from portal.experiments.models import NAME_LENGTH, Bundle, Comment, Evaluation, Experiment, Fold
from portal.experiments.services.planning import Comparison
from portal.jobs.models import Job, State


class StrictSerializer(serializers.Serializer):
    """A mistyped name must not quietly launch something else."""

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        if unknown := set(data) - set(self.fields):
            raise serializers.ValidationError(dict.fromkeys(map(ascii, unknown), "No such field."))
        return values


class RecipeSerializer(StrictSerializer):
    """Whatever is left out comes from the preset."""

    def get_fields(self) -> dict[str, serializers.Field]:
        properties = Recipe.model_json_schema()["properties"]
        return {name: _recipe_field(name, schema) for name, schema in properties.items()}


def _recipe_field(name: str, schema: Mapping[str, Any]) -> serializers.Field:
    common: dict[str, Any] = {"required": name == "model", "help_text": schema.get("description")}
    limits: dict[str, Any] = {
        "min_value": schema.get("minimum"),
        "max_value": schema.get("maximum"),
    }
    match schema:
        case {"enum": choices}:
            return serializers.ChoiceField(choices, **common)
        case {"type": "boolean"}:
            return serializers.BooleanField(**common)
        case {"type": "integer"}:
            return serializers.IntegerField(**limits, **common)
        case {"type": "number"}:
            return serializers.FloatField(**limits, **common)
        case {"type": "array"}:
            return serializers.ListField(child=serializers.CharField(), **common)
        case {"type": "object"}:
            return serializers.DictField(child=serializers.CharField(), **common)
    return serializers.CharField(allow_blank=True, **common)


class LaunchSerializer(StrictSerializer):
    dataset = serializers.IntegerField()
    recipe = RecipeSerializer()
    name = serializers.CharField(default="", allow_blank=True, max_length=NAME_LENGTH)
    external = serializers.IntegerField(
        default=None, allow_null=True, help_text="A dataset that every fold's model also scores."
    )
    compare = serializers.ChoiceField(
        [kind.value for kind in Comparison],
        default=Comparison.NONE.value,
        help_text="What else to run on the same folds.",
    )
    rivals = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Plugins, for `compare: models`."
    )


class PartSerializer(serializers.Serializer):
    images = serializers.IntegerField()
    patients = serializers.IntegerField()
    classes = serializers.DictField(child=serializers.IntegerField())


class PlannedFoldSerializer(serializers.Serializer):
    number = serializers.IntegerField(help_text="0 is the final model.")
    train = PartSerializer()
    validation = PartSerializer()
    test = PartSerializer()


class PlanSerializer(serializers.Serializer):
    name = serializers.CharField()
    recipe = RecipeSerializer()
    folds = PlannedFoldSerializer(many=True)
    excluded = serializers.DictField(child=serializers.IntegerField(), help_text="By reason.")
    seconds = serializers.FloatField(help_text="A rough estimate for two cores.")


class PluginSerializer(serializers.Serializer):
    name = serializers.CharField()
    task = serializers.CharField()
    summary = serializers.CharField()
    presets = serializers.DictField(child=serializers.DictField())


class RegistrySerializer(serializers.Serializer):
    plugins = PluginSerializer(many=True)
    broken = serializers.DictField(child=serializers.CharField(), help_text="What went wrong.")


class ExperimentJobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = ["state", "stage", "progress", "seconds_left", "worker", "error"]


class FoldSerializer(serializers.ModelSerializer):
    job = ExperimentJobSerializer(allow_null=True)

    class Meta:
        model = Fold
        fields = ["number", "job"]


class FoldDetailSerializer(FoldSerializer):
    history = serializers.ListField(child=serializers.DictField(), help_text="Each epoch's losses.")
    log = serializers.CharField(source="job.log")

    class Meta(FoldSerializer.Meta):
        fields = [*FoldSerializer.Meta.fields, "history", "log"]


class RetrySerializer(StrictSerializer):
    afresh = serializers.BooleanField(default=False, help_text="Ignore the checkpoint.")


class ExperimentSerializer(serializers.ModelSerializer):
    state = serializers.ChoiceField(State.choices)
    recipe = RecipeSerializer()
    folds = FoldSerializer(many=True)
    report_job = ExperimentJobSerializer(allow_null=True)
    bundle = serializers.IntegerField(source="bundle.pk", allow_null=True)

    class Meta:
        model = Experiment
        fields = [
            *("id", "name", "state", "dataset", "external", "recipe", "task", "classes"),
            *("folds", "report_job", "results", "bundle", "created"),
        ]


class LaunchedSerializer(serializers.Serializer):
    experiments = ExperimentSerializer(many=True)


class BundleSerializer(serializers.ModelSerializer):
    class Meta:
        model = Bundle
        fields = ["id", "experiment", "card", "created"]


class EvaluateSerializer(StrictSerializer):
    bundle = serializers.IntegerField()
    dataset = serializers.IntegerField()


class EvaluationSerializer(serializers.ModelSerializer):
    job = ExperimentJobSerializer(allow_null=True)

    class Meta:
        model = Evaluation
        fields = ["id", "bundle", "dataset", "job", "results", "overlap", "created"]


class CaseFilterSerializer(serializers.Serializer):
    show = serializers.ChoiceField(["all", "errors", "commented"], default="all")
    truth = serializers.CharField(default="", allow_blank=True)
    predicted = serializers.CharField(default="", allow_blank=True)


class CaseBoxSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    xyxy = serializers.ListField(child=serializers.FloatField())
    score = serializers.FloatField(allow_null=True)


class CaseSerializer(serializers.Serializer):
    row = serializers.IntegerField(help_text="Of predictions.csv, from 0.")
    image = serializers.CharField()
    patient = serializers.CharField()
    fold = serializers.IntegerField()
    truth = serializers.CharField()
    predicted = serializers.CharField()
    unclear = serializers.BooleanField()
    probabilities = serializers.DictField(child=serializers.FloatField())
    true_boxes = CaseBoxSerializer(many=True)
    boxes = CaseBoxSerializer(many=True)


class CommentSerializer(serializers.ModelSerializer):
    author = serializers.CharField(read_only=True)

    class Meta:
        model = Comment
        fields = ["author", "text", "created"]

    def validate_text(self, text: str) -> str:
        if not isinstance(self.initial_data["text"], str):  # DRF would take a number as well
            raise serializers.ValidationError("Not a valid string.")
        return text
