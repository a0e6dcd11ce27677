"""The stylesheet's colours against WCAG 2's contrast formula, in both themes."""

import re

import pytest

from tests.portal.support import ROOT

CSS = (ROOT / "portal/static/portal.css").read_text()
TOKENS = {
    name: colours for name, *colours in re.findall(r"--([\w-]+): light-dark\((#\w+), (#\w+)\)", CSS)
}
TONES = ("accent", "good", "warn", "bad")
GROUNDS = ("bg", "surface", "surface-2")
TEXT = [
    *((ink, ground) for ink in ("text", "muted", *TONES) for ground in GROUNDS),
    *((ink, f"{tone}-soft") for tone in TONES for ink in ("text", "muted", tone)),
    ("on-accent", "accent"),
    ("on-accent", "accent-hover"),
]


def luminance(colour):
    channels = [value / 255 for value in bytes.fromhex(colour[1:])]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("theme", [0, 1], ids=["light", "dark"])
def test_text_and_field_borders_reach_aa_contrast(theme):
    def contrast(*names):
        low, high = sorted(luminance(TOKENS[name][theme]) for name in names)
        return (high + 0.05) / (low + 0.05)

    assert [pair for pair in TEXT if contrast(*pair) < 4.5] == []
    assert contrast("border-strong", "surface") >= 3


def test_templates_hold_no_inline_script_and_load_nothing_from_elsewhere():
    forbidden = re.compile(
        r"<script(?![^>]*(src=|application/json))|\s(on[a-z]+|hx-on[\w:-]*)=|src=\"(https?:)?//"
    )
    templates = list((ROOT / "portal").rglob("*.html"))
    assert templates
    assert [file.name for file in templates if forbidden.search(file.read_text())] == []
