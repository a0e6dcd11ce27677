"""What can be taken away from a result, through the pages or the API."""

from io import BytesIO
from typing import Any

from django.http import FileResponse, Http404
from django.utils.text import slugify

from cxrcore.studies.report import render_report
from cxrcore.studies.tables import tables
from portal.accounts.trail import record
from portal.experiments.bundles import zip_bundle
from portal.experiments.models import Bundle, Results
from portal.experiments.services.cases import comments_csv
from portal.experiments.stored import load_predictions, load_report, stored_file


def results_download(results: Results, name: str, user: Any) -> FileResponse:
    """`name` is a stored file, report.html, comments.csv, or a table as NAME.csv or NAME.tex."""
    content = BytesIO(_content(results, name))
    record(results.project, user, f"downloaded {name} of", results)
    return FileResponse(content, as_attachment=True, filename=_file_name(results, name))


def bundle_download(bundle: Bundle, user: Any) -> FileResponse:
    file = zip_bundle(bundle)
    record(bundle.project, user, "downloaded the model", bundle)
    return FileResponse(file, as_attachment=True, filename=_file_name(bundle, "model.zip"))


def _content(results: Results, name: str) -> bytes:
    if name in results.files:
        return stored_file(results, name).read_bytes()
    if name == "comments.csv":
        return comments_csv(results).encode()
    report = load_report(results)
    if name == "report.html":
        return render_report(report, load_predictions(results)).encode()
    stem, _, kind = name.rpartition(".")
    table = tables(report).get(stem)
    if not table or kind not in ("csv", "tex"):
        raise Http404("There is no such file.")
    return (table.csv() if kind == "csv" else table.latex()).encode()


def _file_name(subject: object, name: str) -> str:
    return f"{slugify(str(subject))[:80]}-{name}".lstrip("-")
