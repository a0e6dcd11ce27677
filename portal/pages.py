"""What pages share: navigation, pagination, the form layout and ways to show a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from cxrcore import DISCLAIMER
from cxrcore.errors import CxrError


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def navigation(request: HttpRequest) -> dict[str, Any]:
    from portal.accounts.access import projects_of

    context: dict[str, Any] = {"disclaimer": DISCLAIMER}
    if membership := getattr(request, "membership", None):
        context |= {"membership": membership, "project": membership.project}
    if hasattr(request, "user") and request.user.is_authenticated:
        context["my_projects"] = projects_of(request.user)
    return context


def paginate(request: HttpRequest, objects: Any, size: int = 50) -> Page:
    """The page that `?page=` asks for, to show with partials/pagination.html."""
    return Paginator(objects, size).get_page(request.GET.get("page"))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    """Show a CxrError on the next page, and carry on after the block."""
    try:
        yield
    except CxrError as error:
        messages.error(request, str(error))


@contextmanager
def refusals_as_errors(form: BaseForm) -> Iterator[None]:
    """Show a CxrError above the form, and carry on after the block."""
    try:
        yield
    except CxrError as error:
        form.add_error(None, str(error))
