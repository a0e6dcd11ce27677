from django.urls import include, path

from portal.jobs import views

app_name = "jobs"

in_project = [
    path("", views.jobs, name="jobs"),
    path("recent", views.recent, name="recent"),
    path("<int:pk>", views.job, name="job"),
    path("<int:pk>/progress", views.progress, name="progress"),
    path("<int:pk>/cancel", views.cancel, name="cancel"),
    path("<int:pk>/retry", views.retry, name="retry"),
]
urlpatterns = [
    path("workers", views.workers, name="workers"),
    path("projects/<slug:project>/jobs/", include(in_project)),
]
