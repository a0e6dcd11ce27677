from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from portal.accounts import services
from portal.accounts.access import (
    Need,
    SignedInRequest,
    administrator_view,
    project_view,
    projects_of,
)
from portal.accounts.forms import ProjectForm
from portal.accounts.models import Project
from portal.accounts.trail import record
from portal.pages import paginate


def home(request: SignedInRequest) -> HttpResponse:
    projects = projects_of(request.user)[:2]
    return redirect(projects[0] if len(projects) == 1 else "accounts:projects")


def index(request: SignedInRequest) -> HttpResponse:
    roles = dict(request.user.memberships.values_list("project_id", "role"))
    return render(request, "accounts/projects.html", {"roles": roles})


@administrator_view
def create(request: SignedInRequest) -> HttpResponse:
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        return redirect(services.create_project(user=request.user, **form.cleaned_data))
    return render(request, "accounts/project_form.html", {"form": form})


@project_view(Need.MEMBER)
def overview(request: SignedInRequest, project: Project) -> HttpResponse:
    members = project.memberships.select_related("user").order_by("role", "user__username")
    return render(request, "accounts/overview.html", {"members": members})


@project_view(Need.MANAGE)
def edit(request: SignedInRequest, project: Project) -> HttpResponse:
    # A copy, because a form that fails still writes to its instance, which the sidebar shows.
    form = ProjectForm(request.POST or None, instance=Project.objects.get(pk=project.pk))
    if form.is_valid():
        record(project, request.user, "edited the project", form.save())
        messages.success(request, "Saved.")
        return redirect(project)
    return render(request, "accounts/project_form.html", {"form": form})


@project_view(Need.MANAGE)
def trail(request: SignedInRequest, project: Project) -> HttpResponse:
    events = project.events.all()
    for word in request.GET.get("q", "").replace("\0", "").split()[:10]:
        events = events.filter(
            Q(actor__icontains=word) | Q(action__icontains=word) | Q(subject__icontains=word)
        )
    return render(request, "accounts/trail.html", {"page": paginate(request, events)})
