from django.urls import include, path
from rest_framework.routers import SimpleRouter

from portal.experiments import api

app_name = "experiments-api"

router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("experiments", api.Experiments)
router.register("bundles", api.Bundles)
router.register("evaluations", api.Evaluations)
router.register("results", api.ResultsViewSet)

urlpatterns = [
    path("plugins", api.plugins, name="plugins"),
    path("projects/<slug:project>/", include(router.urls)),
]
