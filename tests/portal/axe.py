"""Deque's axe-core, run on a Playwright page."""

import os
import sys
from pathlib import Path

import pytest

SCRIPT = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
WCAG_21_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]


def source():
    if not SCRIPT.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"axe-core is not installed: npm install --no-save --prefix {sys.prefix} axe-core")
    return SCRIPT.read_text()


def violations(page, rules=None):
    """A line for each element that breaks WCAG 2.1 AA, or only the named rules."""
    if not page.evaluate("() => 'axe' in window"):
        page.evaluate(source())  # the page's policy would refuse a script tag
    only = {"type": "rule", "values": rules} if rules else {"type": "tag", "values": WCAG_21_AA}
    found = page.evaluate(
        """async runOnly => {
            const options = {runOnly, resultTypes: ["violations"], preload: false};
            return (await axe.run(options)).violations;
        }""",
        only,
    )
    return [
        f"{rule['id']}: {node['html'][:160]} {' '.join(node['failureSummary'].split())}"
        for rule in found
        for node in rule["nodes"]
    ]
