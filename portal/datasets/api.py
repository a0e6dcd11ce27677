from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.accounts.access import Need, check_access
from portal.datasets.services import counts


class DatasetSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    origin = serializers.CharField()
    created = serializers.DateTimeField()
    images = serializers.IntegerField(help_text="Not counting the excluded.")
    excluded = serializers.IntegerField()
    unlabelled = serializers.IntegerField()
    classes = serializers.DictField(child=serializers.IntegerField(), help_text="Images by class.")


class DatasetList(APIView):
    @extend_schema(
        operation_id="list_datasets", tags=["datasets"], responses=DatasetSerializer(many=True)
    )
    def get(self, request: Request, project: str) -> Response:
        """The datasets that experiments can use, newest first."""
        datasets = check_access(request.user, project, Need.VIEW).project.datasets.ready()
        summaries = counts.summaries(datasets)
        rows = [vars(dataset) | vars(summaries[dataset.pk]) for dataset in datasets]
        return Response(DatasetSerializer(rows, many=True).data)
