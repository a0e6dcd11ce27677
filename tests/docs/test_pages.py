"""What the manual names must exist: pages, commands, options and settings."""

import re
from functools import cache
from importlib.util import find_spec

import pytest
import typer
from django.core.management import get_commands, load_command_class

from cxrcore.cli import build_app
from tests.docs.pages import PAGES, ROOT, as_cxr, blocks, prose

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@cache
def options_of(name, action):
    if name == "admin" and action:
        parser = load_command_class(get_commands()[action], action).create_parser("cxr", action)
        return set(re.findall(r"--[\w-]+", parser.format_help()))
    command = typer.main.get_command(build_app()).commands[name]
    return {option for p in command.params for option in (*p.opts, *p.secondary_opts)}


@each_page
def test_links_lead_to_pages_and_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"


@each_page
def test_each_row_of_a_table_has_as_many_cells_as_its_head(page):
    for table in re.findall(r"(?:^\|.*\n)+", prose(page), re.M):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1, table


@each_page
def test_commands_and_their_options_exist(page):
    own = [block for block in blocks("sh", "console") if block.place.startswith(page.name)]
    commands = [command for block in own for command in block.commands()]
    for command in commands + [as_cxr(span) for span in re.findall(r"`([^`]+)`", prose(page))]:
        if named := re.match(r"(?:\w+=\S+ )?cxr ([a-z]+) ?([a-z_]*)", command):
            assert set(re.findall(r"--[\w-]+", command)) <= options_of(*named.groups()), command
        for module in re.findall(r"\bbenchmarks\.[a-z_]+", command):
            assert find_spec(module), command


def test_the_readme_lists_every_page():
    readme = prose(PAGES[0])
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_manual_and_the_code_name_the_same_settings():
    def settings_in(files):
        return {name for file in files for name in re.findall(r"\bCXR_\w+", file.read_text())}

    code = settings_in([*ROOT.glob("portal/**/*.py"), *ROOT.glob("cxrcore/**/*.py")])
    assert settings_in(PAGES) - {"CXR_DATA", "CXR_TEST_DATABASE"} == code


def test_the_plugin_page_shows_the_example_that_is_tested():
    page, example = (ROOT / "docs/plugins.md").read_text(), ROOT / "docs/example-plugin"
    for name in ("pyproject.toml", "cxr_tiny/__init__.py", "cxr_tiny/network.py"):
        assert (example / name).read_text() in page
