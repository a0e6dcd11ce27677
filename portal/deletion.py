"""Deleting a project, with what every app keeps for it."""

from contextlib import suppress

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, TextField, Value
from django.db.models.functions import Concat
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from cxrcore.errors import CxrError
from portal import storage
from portal.accounts.access import Need, SignedInRequest, administrator_view, project_view
from portal.accounts.models import Project
from portal.accounts.trail import record
from portal.experiments.bundles import forget_local_folder
from portal.jobs.models import ACTIVE
from portal.jobs.run import JobRun
from portal.jobs.services import enqueue
from portal.pages import refusals_as_messages


@project_view(Need.MANAGE)
@administrator_view
@require_POST
def view(request: SignedInRequest, project: Project) -> HttpResponse:
    with refusals_as_messages(request):
        if request.POST.get("name", "").split() != project.name.split():
            raise CxrError("That is not the project's name, so nothing was deleted.")
        delete_project(project, request.user)
        messages.success(request, f"{project} is deleted.")
        return redirect("accounts:projects")
    return redirect("accounts:settings", project.slug)


@transaction.atomic
def delete_project(project: Project, user: User) -> None:
    """The rows go at once and the files in a job, so no row ever lacks its file."""
    project = Project.objects.select_for_update().get(pk=project.pk)
    if project.jobs.filter(state__in=ACTIVE).exists():
        raise CxrError("This project has jobs in progress. Wait for them, or cancel them.")
    if served := project.published_models.exclude(live=None).first():
        raise CxrError(f"Clinics can still call {served}. Retire it first.")

    # The trail joins the installation's, or deleting a project would hide what was done in it.
    subject = Concat(F("subject"), Value(f" (in {project})"), output_field=TextField())
    project.events.update(project=None, subject=subject)
    record(None, user, "deleted the project", project)
    batches = [batch.prefix for batch in project.batches.filter(uploads__isnull=False)]
    title = f"Delete the files of {project}"
    enqueue(None, delete_files, title=title, user=user, project_id=project.pk, batches=batches)
    for bundle in project.bundles.all():
        forget_local_folder(bundle)
    project.delete()


def delete_files(run: JobRun, project_id: int, batches: list[str]) -> None:
    """Every key is KIND/PROJECT_ID/..., but for a batch's uploads."""
    with suppress(FileNotFoundError):  # nothing was ever stored
        kinds, _ = default_storage.listdir("")
        for prefix in [*batches, *(f"{kind}/{project_id}" for kind in kinds)]:
            storage.delete_folder(prefix)
