from django.contrib import messages
from django.db.models import Count, OuterRef, Q, Subquery
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal import storage
from portal.accounts import trail
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.clinic.forms import ClinicForm, NewClinicForm
from portal.clinic.models import Call, Clinic, Key
from portal.clinic.services import clinics as services


@project_view(Need.MANAGE, Need.VIEW)
def clinics(request: SignedInRequest, project: Project) -> HttpResponse:
    form = NewClinicForm(project, request.POST or None)
    if form.is_valid():
        added = services.add_clinic(project, form.cleaned_data["name"], request.user)
        return _show(request, added, secret=services.issue_key(added, request.user))
    listed = project.clinics.order_by("name").annotate(
        live_keys=Count("keys", filter=Q(keys__revoked=None)),
        last_call=Subquery(Call.objects.filter(clinic=OuterRef("pk")).values("time")[:1]),
    )
    return render(request, "clinic/clinics.html", {"clinics": listed, "form": form})


@project_view(Need.MANAGE, Need.VIEW)
def clinic(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    found = get_object_or_404(project.clinics, pk=pk)
    form = ClinicForm(request.POST or None, instance=found)
    if form.is_valid():
        form.save()
        changes = ", ".join(f"{name} to {form.cleaned_data[name]}" for name in form.changed_data)
        trail.record(
            project, request.user, "changed the clinic", f"{found}: {changes or 'nothing'}"
        )
        messages.success(request, "Saved.")
        return redirect(found)
    return _show(request, found, form)


def _show(
    request: SignedInRequest, clinic: Clinic, form: ClinicForm | None = None, secret: str = ""
) -> HttpResponse:
    """A new key is shown at once, with no redirect: a session would have to store it."""
    context = {
        "clinic": clinic,
        "form": form or ClinicForm(instance=clinic),
        "secret": secret,
        "kept": sum(1 for _ in storage.keys(clinic.kept_prefix)),
        "api": request.build_absolute_uri("/api/v1"),
    }
    response = render(request, "clinic/clinic.html", context)
    response["Cache-Control"] = "no-store"
    return response


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def issue_key(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    found = get_object_or_404(project.clinics, pk=pk)
    return _show(request, found, secret=services.issue_key(found, request.user))


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def revoke_key(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    key = get_object_or_404(Key, pk=pk, clinic__project=project)
    services.revoke_key(key, request.user)
    return redirect(key.clinic)


@project_view(Need.MANAGE, Need.VIEW)
def kept_images(request: SignedInRequest, project: Project, pk: int) -> FileResponse:
    file = services.zip_kept_images(get_object_or_404(project.clinics, pk=pk), request.user)
    return FileResponse(file, as_attachment=True, filename=f"clinic-{pk}-images.zip")


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def delete_kept_images(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    found = get_object_or_404(project.clinics, pk=pk)
    services.delete_kept_images(found, request.user)
    return redirect(found)
