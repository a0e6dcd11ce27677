from typing import Annotated

import typer

from cxrcore.cli.console import AsJson, err, out, print_json


def models(
    as_json: AsJson = False,
    fields: Annotated[bool, typer.Option("--fields", help="List what --set can change.")] = False,
) -> None:
    """List the installed models and their presets."""
    from rich.table import Table

    from cxrcore.recipe import Recipe
    from cxrcore.registry import discover

    registry = discover()
    for problem in registry.broken.values():
        err.print(problem, soft_wrap=True)
    if fields:
        described = Recipe.model_fields.items()
        rows: list[dict] = [{"field": name, "meaning": f.description} for name, f in described]
    else:
        rows = [
            {"name": p.name, "task": p.task, "presets": list(p.presets), "summary": p.summary}
            for p in registry.plugins.values()
        ]
    if as_json:
        print_json(rows)
        return
    table = Table(*(heading.title() for heading in rows[0]), box=None)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*(", ".join(v) if isinstance(v, list) else v for v in row.values()))
    out.print(table)
