from pathlib import Path
from typing import Annotated, Any

import typer

from cxrcore.cli.console import AsJson, Data, err, out, print_json, progress_bar
from cxrcore.cli.results import print_metrics
from cxrcore.errors import CxrError


def train(
    data: Data,
    run: Annotated[Path, typer.Option("--out", help="The folder for models and the report.")],
    model: Annotated[
        str | None, typer.Option(help="One of `cxr models`. Chosen from the data if left out.")
    ] = None,
    preset: Annotated[str, typer.Option(help="paper, default or smoke.")] = "default",
    folds: Annotated[int, typer.Option(help="Test folds. 0 fits only the final model.")] = 5,
    final: Annotated[bool, typer.Option(help="Also fit a model on all patients.")] = True,
    external: Annotated[
        list[Path] | None, typer.Option(help="A fixed test set, which every fold scores.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A field from `cxr models --fields`."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate a model, audit it, and fit one to serve. Run again, it resumes."""
    from cxrcore.datasets import read_dataset
    from cxrcore.registry import default_model, get_plugin
    from cxrcore.studies.plan import plan_study
    from cxrcore.studies.run import run_study

    changes = {"folds": folds, "final": final} | dict(map(_setting, settings or ()))
    if model:
        get_plugin(model).recipe(preset, **changes)  # a slip is refused before the data is read
    with progress_bar() as on_progress:
        dataset = read_dataset(*data, on_progress=on_progress)
        tested = read_dataset(*external, on_progress=on_progress) if external else None
        model = model or default_model(any(sample.boxes for sample in dataset.samples))
        study = plan_study(dataset, get_plugin(model).recipe(preset, **changes), tested)
        left_out = f"; {len(study.excluded):,} left out (see the report)" if study.excluded else ""
        err.print(
            f"{model} ({preset}) on {len(study.samples):,} images of "
            f"{', '.join(study.classes)}{left_out}"
        )
        report = run_study(study, run, on_progress)
    if as_json:
        print_json(report)
        return
    print_metrics(report)
    out.print(f"Report: {run / 'report.html'}", soft_wrap=True)
    if study.recipe.final:
        out.print(f"Model:  {run / 'final'}", soft_wrap=True)


def _setting(text: str) -> tuple[str, Any]:
    """The recipe reads numbers and booleans itself. Class lists are `a,b` and merges `a:c,b:c`."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise CxrError(f"--set takes KEY=VALUE, as in epochs=10, not {text!r}.")
    if key in ("model", "preset"):
        raise CxrError(f"Give the {key} with --{key}.")
    items = [item.strip() for item in value.split(",") if item.strip()]
    if key == "classes":
        return key, items
    if key == "merge":
        if not all(":" in item for item in items):
            raise CxrError(
                "merge takes OLD:NEW pairs, as in merge=bacterial:Pneumonia,viral:Pneumonia"
            )
        return key, {old.strip(): new.strip() for old, new in (i.split(":", 1) for i in items)}
    return key.replace("-", "_"), value
