from django.urls import path

from portal.annotation.views import manage, room, studies

app_name = "annotation"
urlpatterns = [
    path("reading/", studies.study_list, name="list"),
    path("reading/new", manage.create, name="create"),
    path("reading/reread", manage.reread, name="reread"),
    path("reading/<int:pk>/", studies.study_page, name="study"),
    path("reading/<int:pk>/reads.csv", studies.export, name="export"),
    path("reading/<int:pk>/images/<int:number>", studies.case_page, name="case"),
    path("reading/<int:pk>/assist", manage.add_assistant, name="assist"),
    path("reading/<int:pk>/hand-over", manage.hand_over, name="hand-over"),
    path("reading/<int:pk>/end", manage.end, name="end"),
    path("reading/<int:pk>/delete", manage.delete, name="delete"),
    path("reading/<int:pk>/room", room.read, name="room"),
    path("reading/<int:pk>/adjudicate", room.adjudicate, name="adjudicate"),
    path("reading/<int:pk>/sign-off", room.sign_off, name="sign-off"),
    path("reading/<int:pk>/reads/<int:read_id>", room.one_read, name="read"),
    path("reading/<int:pk>/reads/<int:read_id>/revisions", room.revisions, name="revisions"),
]
