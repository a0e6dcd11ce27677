from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cxrcore.cli.console import AsJson, Model, err, out, print_json, progress_bar
from cxrcore.errors import CxrError
from cxrcore.progress import Progress

if TYPE_CHECKING:
    from cxrcore.inference.card import Result


def predict(
    model: Model,
    images: Annotated[list[Path], typer.Argument(help="Images, folders or zips.")],
    as_json: AsJson = False,
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Hide boxes under this score. 0 shows each class's best."),
    ] = None,
    dicom_out: Annotated[
        Path | None, typer.Option(help="Write a report and a picture for each DICOM here.")
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda or mps.")] = "cpu",
) -> None:
    """Answer for each image. A file that cannot be read is reported, and the rest go on."""
    from cxrcore.datasets import find_images
    from cxrcore.inference.predictor import Predictor

    predictor = Predictor(model, device=device)
    files = list(find_images(images))
    if not files:
        raise CxrError(f"There are no images in {', '.join(map(str, images))}.")
    results = []
    with progress_bar() as on_progress:
        answered = predictor.predict_many(files, min_score=min_score)
        for (_, file), result in zip(files, answered, strict=True):
            results.append(result)
            if dicom_out and result.status == "ok":
                _write_dicom(file.read_bytes(), result, dicom_out)
            on_progress(Progress("Predicting", len(results), len(files)))
    if as_json:
        print_json([result.model_dump() for result in results])
        return
    for result in results:
        out.print(f"{result.file}  {_describe(result)}", soft_wrap=True)
    for limit in predictor.card.limits:
        err.print(f"• {limit}")


def _write_dicom(data: bytes, result: "Result", folder: Path) -> None:
    from cxrcore.inference.dicom import write_results

    try:
        write_results(data, result, folder)
    except CxrError as error:
        result.warnings.append(str(error))


def _describe(result: "Result") -> str:
    if result.label is None:
        return f"{result.status}: {result.reason}"
    notes = ["unclear"] * result.unclear + result.warnings
    boxes = [f"{box.label} at {[round(v) for v in box.xyxy]}" for box in result.boxes]
    return "  ".join([f"{result.label} {result.probabilities[result.label]:.0%}", *notes, *boxes])
