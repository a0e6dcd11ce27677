"""The pages' services again, for scripts with a personal token."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.decorators import action, api_view
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import JSONParser
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from cxrcore.errors import CxrError
from cxrcore.recipe import Recipe
from cxrcore.registry import discover
from cxrcore.studies.plan import estimate_seconds
from portal.accounts.access import Need, check_access, require
from portal.accounts.models import Project
from portal.datasets.models import Dataset
from portal.experiments import serializers as shapes
from portal.experiments.models import Bundle, Evaluation, Experiment, Results
from portal.experiments.services import (
    cases,
    comparing,
    control,
    downloads,
    launching,
    planning,
    previewing,
)
from portal.experiments.stored import load_report
from portal.jobs import services as jobs

FILE = {(200, "*/*"): OpenApiTypes.BINARY}
documented = extend_schema(tags=["experiments"])


@extend_schema(tags=["experiments"], responses=shapes.RegistrySerializer)
@api_view()
def plugins(request: Request) -> Response:
    """The models that can be trained, with their presets."""
    found = {"plugins": discover().plugins.values(), "broken": discover().broken}
    return Response(shapes.RegistrySerializer(found).data)


class Pages(PageNumberPagination):
    page_size = 100

    def get_page_number(self, request: Request, paginator: Any) -> str:
        # DRF takes a blank for page 1, where a script with an unset variable would loop for ever.
        return request.query_params.get("page", "1")


class ProjectViewSet(GenericViewSet):
    lookup_value_converter = "int"
    lookup_url_kwarg = "id"
    pagination_class = Pages
    metadata_class = None  # the schema describes the API
    parser_classes = [JSONParser]
    to_write = Need.MANAGE
    within = "project"  # how a row leads to its project

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        membership = check_access(request.user, kwargs["project"], Need.VIEW)
        if request.method not in SAFE_METHODS:
            require(membership, self.to_write)
        self.project: Project = membership.project

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Files have types of their own, which a client may well ask for."""
        return super().perform_content_negotiation(request, force=True)

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        return queryset.filter(**{self.within: self.project})

    def read(self, shape: type[BaseSerializer], data: Any = None) -> dict[str, Any]:
        serializer = shape(data=self.request.data if data is None else data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def show(self) -> Response:
        return Response(self.get_serializer(self.get_object()).data)

    def dataset(self, pk: int) -> Dataset:
        if not (dataset := self.project.datasets.ready().filter(pk=pk).first()):
            raise CxrError(f"This project has no ready dataset {pk}.")
        return dataset


@documented
class Experiments(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """Experiments, with each fold's progress. `results` and `bundle` are set once one is done."""

    queryset = Experiment.objects.with_jobs()
    serializer_class = shapes.ExperimentSerializer

    @cached_property
    def choices(self) -> dict[str, Any]:
        return self.read(shapes.LaunchSerializer)

    def _chosen(self) -> tuple[Dataset, dict[str, Recipe], Dataset | None]:
        chosen = self.choices
        changes = dict(chosen["recipe"])
        model, preset = changes.pop("model"), changes.pop("preset", "default")
        return (
            self.dataset(chosen["dataset"]),
            planning.make_recipes(model, preset, changes, chosen["compare"], chosen["rivals"]),
            None if chosen["external"] is None else self.dataset(chosen["external"]),
        )

    @extend_schema(request=shapes.LaunchSerializer, responses={201: shapes.LaunchedSerializer})
    def create(self, request: Request, project: str) -> Response:
        """Launch an experiment, or several on the same folds. To clone one, send its recipe."""
        dataset, recipes, external = self._chosen()
        launched = launching.launch_together(
            self.project, dataset, recipes, request.user, self.choices["name"], external
        )
        return Response(shapes.LaunchedSerializer({"experiments": launched}).data, 201)

    @extend_schema(request=shapes.LaunchSerializer, responses=shapes.PlanSerializer(many=True))
    @action(["post"], detail=False, pagination_class=None)
    def plan(self, request: Request, project: str) -> Response:
        """Check a launch, and see its folds and time estimate. Nothing is queued."""
        plans = [
            {
                "name": name,
                "recipe": study.recipe.model_dump(),
                "folds": previewing.fold_table(study),
                "excluded": previewing.exclusions(study),
                "seconds": estimate_seconds(study),
            }
            for name, study in planning.plan(*self._chosen()).items()
        ]
        return Response(shapes.PlanSerializer(plans, many=True).data)

    @extend_schema(
        parameters=[OpenApiParameter("experiment", int, many=True, required=True)],
        responses=OpenApiTypes.OBJECT,
    )
    @action(detail=False)
    def compare(self, request: Request, project: str) -> Response:
        """Finished experiments side by side, each against the first."""
        chosen = comparing.choose(self.project, request.query_params.getlist("experiment"))
        return Response(comparing.compare(chosen))

    def destroy(self, request: Request, **ids: Any) -> Response:
        """Delete an experiment that is neither running nor published."""
        control.delete(self.get_object(), request.user)
        return Response(status=204)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **ids: Any) -> Response:
        """Stop, keeping finished folds and checkpoints."""
        control.cancel(self.get_object(), request.user)
        return self.show()

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def resume(self, request: Request, **ids: Any) -> Response:
        """Queue whatever was cancelled or has failed."""
        control.resume(self.get_object(), request.user)
        return self.show()

    @extend_schema(responses=shapes.FoldDetailSerializer)
    @action(detail=True, url_path="folds/<int:number>")
    def fold(self, request: Request, number: int, **ids: Any) -> Response:
        """One fold's losses and log. Number 0 is the final model."""
        fold = get_object_or_404(self.get_object().folds, number=number)
        return Response(shapes.FoldDetailSerializer(fold).data)

    @extend_schema(request=shapes.RetrySerializer)
    @action(["post"], detail=True, url_path="folds/<int:number>/retry")
    def retry(self, request: Request, number: int, **ids: Any) -> Response:
        """Queue one failed or cancelled fold again."""
        fold = get_object_or_404(self.get_object().folds, number=number)
        control.retry_fold(fold, request.user, **self.read(shapes.RetrySerializer))
        return self.show()


@documented
class Bundles(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """Trained models, with their cards."""

    queryset = Bundle.objects.all()
    serializer_class = shapes.BundleSerializer

    @extend_schema(responses=FILE)
    @action(detail=True, url_path="model.zip")
    def download(self, request: Request, **ids: Any) -> HttpResponseBase:
        """The folder that `cxr predict` takes."""
        return downloads.bundle_download(self.get_object(), request.user)


@documented
class Evaluations(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """Models' scores on other datasets. `results` is set once the job is done."""

    queryset = Evaluation.objects.select_related("job")
    serializer_class = shapes.EvaluationSerializer
    within = "bundle__project"

    @extend_schema(request=shapes.EvaluateSerializer, responses={201: shapes.EvaluationSerializer})
    def create(self, request: Request, project: str) -> Response:
        """Queue a job that scores a model on a dataset."""
        chosen = self.read(shapes.EvaluateSerializer)
        bundle = get_object_or_404(self.project.bundles, pk=chosen["bundle"])
        evaluation = launching.evaluate(bundle, self.dataset(chosen["dataset"]), request.user)
        return Response(self.get_serializer(evaluation).data, 201)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **ids: Any) -> Response:
        """Stop the job."""
        jobs.cancel(self.get_object().job)
        return self.show()

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def retry(self, request: Request, **ids: Any) -> Response:
        """Queue a failed or cancelled job again."""
        jobs.retry(self.get_object().job)
        return self.show()


@documented
class ResultsViewSet(ProjectViewSet):
    queryset = Results.objects.select_related("project")
    to_write = Need.READ

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def retrieve(self, request: Request, **ids: Any) -> Response:
        """The report of an experiment or an evaluation, as in report.json."""
        return Response(load_report(self.get_object()))

    @extend_schema(responses=FILE)
    @action(detail=True, url_path="files/<str:name>")
    def file(self, request: Request, name: str, **ids: Any) -> HttpResponseBase:
        """report.html, predictions.csv, comments.csv, or a table such as classes.tex."""
        return downloads.results_download(self.get_object(), name, request.user)

    @extend_schema(
        parameters=[shapes.CaseFilterSerializer], responses=shapes.CaseSerializer(many=True)
    )
    @action(detail=True)
    def images(self, request: Request, **ids: Any) -> Response:
        """The predictions, the most confident first."""
        results = self.get_object()
        filters = self.read(shapes.CaseFilterSerializer, request.query_params.dict())
        rows = self.paginate_queryset(cases.find_rows(results, **filters)) or []
        found = [cases.get_case(results, row) for row in rows]
        return self.get_paginated_response(shapes.CaseSerializer(found, many=True).data)

    @extend_schema(responses={(200, "image/png"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="images/<int:row>/heat-map.png")
    def heat_map(self, request: Request, row: int, **ids: Any) -> HttpResponse:
        """Where the model looked: a translucent picture to stretch over the image."""
        results = self.get_object()
        picture = cases.explain(results, cases.get_case(results, row))
        return HttpResponse(picture, content_type="image/png")

    @extend_schema(request=shapes.CommentSerializer, responses={201: shapes.CommentSerializer})
    @action(["post"], detail=True, url_path="images/<int:row>/comments")
    def comment(self, request: Request, row: int, **ids: Any) -> Response:
        """Comment on one prediction. comments.csv lists them all."""
        results = self.get_object()
        text = self.read(shapes.CommentSerializer)["text"]
        comment = cases.add_comment(results, cases.get_case(results, row), request.user, text)
        return Response(shapes.CommentSerializer(comment).data, 201)
