from django.urls import path, register_converter
from django.urls.converters import StringConverter

from portal.datasets.views import adding, browsing, changing


class Sha256Converter(StringConverter):
    regex = "[0-9a-f]{64}"


register_converter(Sha256Converter, "sha256")

app_name = "datasets"

urlpatterns = [
    path("datasets/", browsing.dataset_list, name="list"),
    path("datasets/upload/", adding.upload, name="upload"),
    path("datasets/server-folder/", adding.server_folder, name="server-folder"),
    path("datasets/public/", adding.public_set, name="public-set"),
    path("datasets/combine/", adding.combine, name="combine"),
    path("datasets/<int:pk>/", browsing.detail, name="detail"),
    path("datasets/<int:pk>/upload", adding.upload_end, name="upload-end"),
    path("datasets/<int:pk>/upload/<int:number>", adding.upload_part, name="upload-part"),
    path("datasets/<int:pk>/import/", adding.decide, name="decide"),
    path("datasets/<int:pk>/charts/", browsing.charts, name="charts"),
    path("datasets/<int:pk>/report/", browsing.report, name="report"),
    path("datasets/<int:pk>/edit/", changing.edit, name="edit"),
    path("datasets/<int:pk>/classes/", changing.classes, name="classes"),
    path("datasets/<int:pk>/export/", changing.export, name="export"),
    path("datasets/<int:pk>/rename/", changing.rename, name="rename"),
    path("datasets/<int:pk>/delete/", changing.delete, name="delete"),
    path("exports/<int:pk>/", changing.export_file, name="export-file"),
    path("items/<int:pk>/", browsing.item, name="item"),
    path("images/<sha256:sha256>/thumbnail", browsing.thumbnail, name="thumbnail"),
    path("images/<sha256:sha256>/pixels", browsing.pixels, name="pixels"),
]
