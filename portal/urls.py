from django.urls import include, path

from portal import deletion, monitoring

urlpatterns = [
    path("", include("portal.accounts.urls")),
    path("", include("portal.jobs.urls")),
    path("healthz", monitoring.health, name="health"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("projects/<slug:project>/delete", deletion.view, name="delete-project"),
    *(
        path("projects/<slug:project>/", include(f"portal.{app}.urls"))
        for app in ("datasets", "experiments", "annotation", "clinic")
    ),
    *(
        path("api/v1/", include(f"portal.{app}.api_urls"))
        for app in ("datasets", "experiments", "clinic")
    ),
]
