"""An experiment's pages over 100,000 synthetic predictions, through waitress and Chromium."""

import time
from typing import Any

from benchmarks.harness import best_of, show
from benchmarks.scratch_portal import add_member, scratch_portal, signed_in_page
from benchmarks.synthetic import predictions
from cxr_phantoms import write_phantoms
from cxrcore.datasets import read_dataset
from cxrcore.metrics.predictions import to_table
from cxrcore.registry import get_plugin
from cxrcore.studies.audit import audit
from cxrcore.studies.plan import plan_study
from cxrcore.studies.report import build_report

SIZE = 100_000
VISITS = 3
ALL_DRAWN = "!document.querySelector('.r-plot:empty')"


def finished_experiment(project: Any) -> tuple[Any, float]:
    """And the seconds that a worker spends on its report, once."""
    from django.conf import settings

    from portal.experiments.stored import put_results

    recipe = get_plugin("darkcovidnet-modified").recipe()
    study = plan_study(read_dataset(write_phantoms(settings.CXR_HOME / "phantoms", 60)), recipe)
    table, findings = to_table(predictions(SIZE)), audit(study.samples)
    started = time.perf_counter()
    results = put_results(project, build_report(study, table, findings), table)
    seconds = time.perf_counter() - started
    results.save()
    fields = {"recipe": recipe.model_dump(), "classes": study.classes, "results": results}
    return project.experiments.create(name="Benchmark", **fields), seconds


def open_dashboard(page: Any, url: str) -> dict[str, float]:
    """Milliseconds from the click, by the browser's own clock."""
    page.goto(url)
    drawn = page.wait_for_function(f"() => {ALL_DRAWN} && performance.now()").json_value()
    answered = page.evaluate("() => performance.getEntriesByType('navigation')[0].responseEnd")
    painted = page.evaluate(
        "() => performance.getEntriesByName('first-contentful-paint')[0].startTime"
    )
    return {
        "Dashboard: the server's answer": float(answered),
        "Dashboard: scores on screen": float(painted),
        "Dashboard: every figure drawn": float(drawn),
    }


def main() -> None:
    with scratch_portal() as project:
        experiment, report_seconds = finished_experiment(project)
        gallery = f"/projects/benchmark/results/{experiment.results_id}/images/"
        visits = []
        with signed_in_page(add_member(project, "manager")) as page:
            for _ in range(VISITS):
                page.goto("/projects/benchmark/experiments/")
                times = open_dashboard(page, experiment.get_absolute_url())
                seconds = best_of(lambda: page.request.get(gallery, fail_on_status_code=True), 1)
                visits.append(times | {"Error gallery: the server's answer": 1000 * seconds})
    rows = [
        {"Step": step, "First visit, ms": first, "Best, ms": min(visit[step] for visit in visits)}
        for step, first in visits[0].items()
    ]
    rows.append({"Step": "The report, once, on a worker", "First visit, ms": 1000 * report_seconds})
    show(f"{SIZE:,} predictions", rows)


if __name__ == "__main__":
    main()
