from django.urls import path

from portal.clinic.views import clinics, models, predict, usage

app_name = "clinic"
urlpatterns = [
    path("clinic/", models.models, name="models"),
    path("clinic/publish/<int:bundle>/", models.publish, name="publish"),
    path("clinic/releases/<int:pk>/serve/", models.roll_back, name="roll-back"),
    path("clinic/models/<int:pk>/retire/", models.retire, name="retire"),
    path("clinic/models/<int:pk>/default/", models.make_default, name="make-default"),
    path("clinic/predict/", predict.predict, name="predict"),
    path("clinic/batches/<uuid:pk>/", predict.batch, name="batch"),
    path("clinic/batches/<uuid:pk>/csv/", predict.batch_csv, name="batch-csv"),
    path("clinic/batches/<uuid:pk>/report/", predict.batch_report, name="batch-report"),
    path("clinic/batches/<uuid:pk>/delete/", predict.delete_batch, name="delete-batch"),
    path("clinic/clinics/", clinics.clinics, name="clinics"),
    path("clinic/clinics/<int:pk>/", clinics.clinic, name="clinic"),
    path("clinic/clinics/<int:pk>/keys/", clinics.issue_key, name="issue-key"),
    path("clinic/clinics/<int:pk>/images/", clinics.kept_images, name="kept-images"),
    path(
        "clinic/clinics/<int:pk>/images/delete/", clinics.delete_kept_images, name="delete-images"
    ),
    path("clinic/keys/<int:pk>/revoke/", clinics.revoke_key, name="revoke-key"),
    path("clinic/usage/", usage.usage, name="usage"),
]
