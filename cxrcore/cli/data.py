"""cxr view, inspect, export and download."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cxrcore.cli.console import AsJson, Data, err, out, print_json, progress_bar
from cxrcore.errors import CxrError
from cxrcore.studies.wording import counted

if TYPE_CHECKING:
    from cxrcore.datasets import Dataset, Survey

SHOWN = 10  # lines of each list; --json has them all

Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="FIELD=HEADER", help="Map a table's column, as in label=Diagnosis."
    ),
]
AllViews = Annotated[bool, typer.Option("--all-views", help="Keep lateral views and CT slices.")]


def view(
    image: Annotated[Path, typer.Argument(help="A DICOM, PNG, JPEG or other image file.")],
    png: Annotated[Path, typer.Argument(metavar="OUT.png")],
) -> None:
    """Save an image as readers and models get it: upright, bone white, full size, 8-bit."""
    import cv2

    from cxrcore.files import replacing
    from cxrcore.imaging import ImageError, read_radiograph

    if png.suffix.lower() != ".png":
        raise CxrError(f"The picture is a PNG, so {png} must end in .png.")
    try:
        radiograph = read_radiograph(image)
    except ImageError as error:
        raise CxrError(f"{image}: {error}") from error
    if png.exists() and png.samefile(image):
        raise CxrError("That would overwrite the original. Choose another name.")
    png.parent.mkdir(parents=True, exist_ok=True)
    with replacing(png) as draft:
        draft.write_bytes(cv2.imencode(".png", radiograph.display())[1].tobytes())
    out.print(f"Wrote {png} ({radiograph.width}×{radiograph.height})")


def inspect(
    data: Data, column: Columns = None, all_views: AllViews = False, as_json: AsJson = False
) -> None:
    """Show what a dataset holds: classes, patients, boxes, duplicates and what was skipped."""
    from dataclasses import asdict

    from cxrcore.datasets.summary import summarise
    from cxrcore.metrics.agreement import sample_agreement

    surveys, dataset = _read(data, column, all_views)
    summary = summarise(dataset) | {
        "agreement": sample_agreement(dataset.samples),
        "formats": {name: found.format for name, found in surveys.items()},
        "guessed_tables": [asdict(found.table) for found in surveys.values() if found.table],
    }
    if as_json:
        print_json(summary)
    else:
        _show(summary)


def export(
    data: Data,
    folder: Annotated[Path, typer.Option("--out", help="A new folder to write.")],
    format: Annotated[str, typer.Option(help="coco, yolo, voc or csv.")] = "csv",
    column: Columns = None,
    all_views: AllViews = False,
) -> None:
    """Write images and labels in another format, without identifying headers."""
    from cxrcore.datasets import export as exporting

    format = format.lower()
    exporting.check_format(format)
    _, dataset = _read(data, column, all_views)
    with progress_bar() as show:
        exporting.export(dataset, format, folder, show)
    samples = dataset.samples
    boxes = counted(sum(len(sample.boxes) for sample in samples), "box", "boxes")
    out.print(f"Wrote {counted(len(samples), 'image')} and {boxes} to {folder}")
    unboxed = sum(not exporting.suits_detectors(sample) for sample in samples)
    if unboxed and format != "csv":
        err.print(
            f"Only images.csv lists the {counted(unboxed, 'image')} neither boxed nor normal."
        )
    if dataset.skipped:
        skipped = counted(len(dataset.skipped), "file or row", "files or rows")
        err.print(f"Skipped {skipped}; `cxr inspect` says why.")


def download(
    name: Annotated[str, typer.Argument(help="Leave it out to list the sets.")] = "",
    folder: Annotated[
        Path | None, typer.Option("--out", help="A new folder.", show_default="NAME")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept the terms unasked.")] = False,
    mirror: Annotated[str, typer.Option(metavar="URL", help="A server laid out like GitHub.")] = "",
) -> None:
    """Get a public dataset, after showing its origin and terms."""
    from cxrcore.datasets import download as downloading

    for key in [name] if name else downloading.CATALOGUE:
        public = downloading.public_set(key)
        out.print(f"{key}: {public.title}", style="bold")
        out.print(f"Origin: {public.origin}\nTerms: {public.terms}\n")
    if not name:
        return
    if not yes:
        typer.confirm("Download it under these terms?", abort=True)
    folder = folder or Path(name)
    with progress_bar() as show:
        downloading.download(name, folder, show, base_url=mirror or downloading.GITHUB)
    out.print(f"Saved in {folder}. Next: cxr inspect {folder}")


def _read(
    data: list[Path], pairs: list[str] | None, all_views: bool
) -> tuple[dict[str, "Survey"], "Dataset"]:
    from cxrcore.datasets import FIELDS
    from cxrcore.datasets.reading import read_surveys, survey_all

    columns = {}
    for pair in pairs or ():
        field, equals, header = pair.partition("=")
        if field not in FIELDS or not equals:
            raise CxrError(f"--column takes FIELD=HEADER, with a field from: {', '.join(FIELDS)}.")
        columns[field] = header
    with progress_bar() as show:
        surveys = survey_all(data, columns=columns, all_views=all_views)
        return surveys, read_surveys(surveys, all_views=all_views, on_progress=show)


def _show(summary: Mapping[str, Any]) -> None:
    from rich import box
    from rich.table import Column, Table

    for source, format in summary["formats"].items():
        out.print(f"{source}: {format}", style="bold")
    for guessed in summary["guessed_tables"]:
        pairs = ", ".join(f"{field}={header}" for field, header in guessed["columns"].items())
        out.print(f"Columns of {guessed['name']}: {pairs}. Use --column to change one.")
    counts = (
        counted(summary["images"], "image"),
        counted(summary["patients"], "patient"),
        counted(summary["boxes"], "box", "boxes"),
        counted(summary["duplicate_groups"], "duplicate group"),
    )
    out.print(", ".join(counts))
    headings = (Column(heading, justify="right") for heading in ("Images", "Boxes"))
    table = Table("Class", *headings, box=box.SIMPLE_HEAD)
    for label, images in summary["classes"].items():
        table.add_row(label, f"{images:,}", f"{summary['boxes_by_class'].get(label, 0):,}")
    out.print(table if summary["classes"] else "")
    for key, note in (
        ("unlabelled", "Unlabelled images"),
        ("several_findings", "Images with several findings, which a classifier leaves out"),
        ("images_without_patient", "Images with no patient id, each counted as a patient"),
    ):
        if summary[key]:
            out.print(f"{note}: {summary[key]:,}")
    if agreement := summary["agreement"]:
        kappa = "undefined" if agreement["kappa"] is None else f"{agreement['kappa']:.2f}"
        out.print(f"Readers' agreement on {agreement['images']:,} images: kappa {kappa}")
    _list(
        "Copies whose labels or patients differ",
        [
            f"{', '.join(copies['names'])}: {' / '.join(copies['labels'] or copies['patients'])}"
            for copies in sorted(summary["conflicts"], key=lambda copies: not copies["labels"])
        ],
    )
    by_reason = defaultdict(list)
    for skipped in summary["skipped"]:
        by_reason[skipped["reason"]].append(f"{skipped['item']}: {skipped['reason']}")
    # Rare reasons first, so that a thousand missing images do not hide one bad box.
    _list("Skipped", [line for lines in sorted(by_reason.values(), key=len) for line in lines])


def _list(title: str, lines: list[str]) -> None:
    if lines:
        out.print(f"\n{title} ({len(lines):,})", style="bold")
        for line in lines[:SHOWN]:
            out.print(f"  {line}", soft_wrap=True)
        if len(lines) > SHOWN:
            out.print(f"  and {len(lines) - SHOWN:,} more, which --json lists")
