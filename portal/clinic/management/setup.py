"""What lets the clinic's commands work on a fresh installation, with no other step."""

from django.db.models import Q

from cxrcore.errors import CxrError
from portal import installation
from portal.accounts.models import Project

PROJECT_HELP = "The project's slug. Needed only once several projects have models or clinics."


def ready_project(slug: str | None) -> Project:
    """The project named, or the one in use. The commands agree on it, in any order."""
    installation.prepare()
    projects = Project.objects.order_by("pk")
    if slug:
        if not (project := projects.filter(slug=slug).first()):
            known = ", ".join(projects.values_list("slug", flat=True)) or "none"
            raise CxrError(f"There is no project {slug}. The projects are: {known}.")
        return project
    in_use = projects.filter(
        Q(clinics__isnull=False) | Q(published_models__isnull=False)
    ).distinct()
    if len(in_use) > 1:
        raise CxrError(f"Choose with --project: {', '.join(project.slug for project in in_use)}.")
    return in_use.first() or projects.first() or projects.create(name="Clinics", slug="clinics")
