from django.urls import path, re_path

from portal.clinic.api import batches, predict, schema

urlpatterns = [
    path("predict", predict.Predict.as_view(), name="predict"),
    path("models", predict.Models.as_view()),
    path("requests", predict.Requests.as_view()),
    path("batches", batches.Batches.as_view()),
    path("batches/<uuid:batch>", batches.OneBatch.as_view(), name="batch"),
    path("batches/<uuid:batch>/csv", batches.BatchCsv.as_view()),
    path("batches/<uuid:batch>/report", batches.BatchReport.as_view()),
    path("schema", schema.Schema.as_view(), name="schema"),
    path("docs", schema.docs, name="api-docs"),
    re_path("", schema.not_found),
]
