from django.urls import path

from portal.datasets import api

urlpatterns = [
    path("projects/<slug:project>/datasets", api.DatasetList.as_view(), name="api-datasets"),
]
