from django.contrib.auth.views import LogoutView
from django.urls import include, path

from portal.accounts.views import account, people, projects

app_name = "accounts"

in_project = [
    path("", projects.overview, name="overview"),
    path("settings", projects.edit, name="settings"),
    path("trail", projects.trail, name="trail"),
    path("people", people.members, name="people"),
    path("people/<int:pk>/role", people.change_role, name="people-role"),
    path("people/<int:pk>/remove", people.remove, name="people-remove"),
]
urlpatterns = [
    path("", projects.home, name="home"),
    path("projects/", projects.index, name="projects"),
    path("new-project", projects.create, name="new-project"),
    path("projects/<slug:project>/", include(in_project)),
    path("sign-in", account.SignIn.as_view(), name="sign-in"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("welcome/<uidb64>/<token>", account.ChoosePassword.as_view(), name="choose-password"),
    path("account", account.account, name="account"),
    path("account/tokens/<int:pk>/revoke", account.revoke_token, name="revoke-token"),
    path("accounts", people.users, name="users"),
    path("accounts/<int:pk>", people.change_user, name="users-change"),
]
