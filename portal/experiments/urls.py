from django.urls import path

from portal.experiments.views import bundles, experiments, launching, results

app_name = "experiments"

urlpatterns = [
    path("experiments/", experiments.experiment_list, name="list"),
    path("experiments/new", launching.launch, name="launch"),
    path("experiments/compare", experiments.compare, name="compare"),
    path("experiments/<int:pk>/", experiments.overview, name="experiment"),
    path("experiments/<int:pk>/training", experiments.training, name="training"),
    path("experiments/<int:pk>/progress", experiments.progress, name="progress"),
    path("experiments/<int:pk>/card", experiments.model_card, name="card"),
    path("experiments/<int:pk>/clone", launching.clone, name="clone"),
    path("experiments/<int:pk>/cancel", experiments.cancel, name="cancel"),
    path("experiments/<int:pk>/resume", experiments.resume, name="resume"),
    path("experiments/<int:pk>/delete", experiments.delete, name="delete"),
    path("experiments/<int:pk>/folds/<int:number>/retry", experiments.retry, name="retry"),
    path("bundles/<int:pk>/", bundles.bundle, name="bundle"),
    path("bundles/<int:pk>/model.zip", bundles.download, name="bundle-download"),
    path("evaluations/<int:pk>/", bundles.evaluation, name="evaluation"),
    path("results/<int:pk>/images/", results.gallery, name="gallery"),
    path("results/<int:pk>/images/<int:row>/", results.case, name="case"),
    path("results/<int:pk>/images/<int:row>/heat-map.png", results.heat_map, name="heat-map"),
    path("results/<int:pk>/files/<str:name>", results.download, name="download"),
    path("comments/<int:pk>/delete", results.delete_comment, name="delete-comment"),
]
