"""Tags and filters that every template has without loading them."""

from typing import Any

from django import template
from django.core.paginator import Page
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()
UNDEFINED = "–"


@register.simple_tag
def icon(name: str) -> str:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.simple_tag
def chip(label: str, colour: str = "") -> str:
    """A class's name beside its colour."""
    return format_html(
        '<span class="chip" style="--colour: {}">{}</span>', colour or "var(--muted)", label
    )


@register.simple_block_tag
def empty_state(content: str, symbol: str, heading: str) -> str:
    """Stands in for a list with nothing in it. The content says what to do next."""
    return format_html('<div class="empty">{}<h2>{}</h2>{}</div>', icon(symbol), heading, content)


@register.simple_tag(takes_context=True)
def nav_link(context: Any, view: str, symbol: str, label: str, *arguments: str) -> str:
    """A sidebar link, marked as current on its own page and on the rest of its app's."""
    match, app = context["request"].resolver_match, view.partition(":")[0]
    if app in ("accounts", "jobs"):
        current = match and match.view_name.startswith(view.removesuffix("s"))
    else:
        current = match and match.app_name == app
    return format_html(
        '<a href="{}" aria-current="{}">{}<span>{}</span></a>',
        reverse(view, args=arguments),
        "page" if current else "false",
        icon(symbol),
        label,
    )


@register.filter
def percent(fraction: float | str | None, places: int = 1) -> str:
    return UNDEFINED if fraction in (None, "") else f"{fraction:.{places}%}"


@register.filter
def duration(seconds: float | None) -> str:
    if not isinstance(seconds, int | float):
        return UNDEFINED
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@register.filter
def get(mapping: Any, key: Any) -> Any:
    return mapping.get(key) if mapping else None


@register.filter
def nearby_pages(page: Page) -> Any:
    return page.paginator.get_elided_page_range(page.number, on_each_side=2, on_ends=1)
