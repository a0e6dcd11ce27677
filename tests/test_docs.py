import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_plugin_page_shows_the_example_that_is_tested():
    page, example = (ROOT / "docs/plugins.md").read_text(), ROOT / "docs/example-plugin"
    for name in ("pyproject.toml", "cxr_tiny/__init__.py", "cxr_tiny/network.py"):
        assert (example / name).read_text() in page


def test_the_notebook_sample_runs(phantoms, tmp_path, monkeypatch, capsys):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    Path("DATA").symlink_to(phantoms)
    Path("IMAGE").symlink_to(next(phantoms.glob("Pneumonia/*")))
    exec(code, {})
    assert "status='ok'" in capsys.readouterr().out
