"""An experiment's pages over 100,000 synthetic predictions, through waitress and Chromium."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from benchmarks.harness import best_of, show
from benchmarks.scratch_portal import scratch_portal
from cxr_phantoms import write_phantoms
from cxrcore.datasets import Sample, read_dataset
from cxrcore.metrics.predictions import Prediction, to_table
from cxrcore.registry import get_plugin
from cxrcore.studies.audit import audit
from cxrcore.studies.plan import Study, plan_study
from cxrcore.studies.report import build_report

SIZE = 100_000
VISITS = 3
ALL_DRAWN = "!document.querySelector('.r-plot:empty')"


def synthetic_predictions(study: Study) -> Iterator[Prediction]:
    """About 80% right, with three images a patient."""
    rng = np.random.default_rng(0)
    truths = rng.integers(len(study.classes), size=SIZE // 3 + 1).repeat(3)[:SIZE]
    odds = np.exp(rng.normal(size=(SIZE, 3)) + 1.7 * np.eye(3)[truths])
    for row, (truth, shares) in enumerate(zip(truths, odds / odds.sum(1)[:, None], strict=True)):
        patient = row // 3
        sample = Sample(
            name=f"{row:08}.png",
            file=study.samples[0].file,
            sha256=f"{row:064x}",
            width=1024,
            height=1024,
            patient=str(patient),
            labels=(study.classes[truth],),
            source=("North", "South", "East")[patient % 3],
            view=("PA", "AP")[row % 2],
            sex="FM"[patient % 2],
            age=20 + patient % 70,
        )
        probabilities = dict(zip(study.classes, shares.tolist(), strict=True))
        yield Prediction(
            sample, 1 + patient % 5, study.classes[shares.argmax()], probabilities, False
        )


def finished_experiment(project: Any) -> tuple[Any, float]:
    """And the seconds that a worker spends on its report, once."""
    from django.conf import settings

    from portal.experiments.stored import put_results

    recipe = get_plugin("darkcovidnet-modified").recipe()
    study = plan_study(read_dataset(write_phantoms(settings.CXR_HOME / "phantoms", 60)), recipe)
    table, findings = to_table(synthetic_predictions(study)), audit(study.samples)
    started = time.perf_counter()
    results = put_results(project, build_report(study, table, findings), table)
    seconds = time.perf_counter() - started
    results.save()
    fields = {"recipe": recipe.model_dump(), "classes": study.classes, "results": results}
    return project.experiments.create(name="Benchmark", **fields), seconds


@contextmanager
def signed_in_page(user: Any) -> Iterator[Any]:
    import waitress
    from django.core.wsgi import get_wsgi_application
    from django.test import Client
    from playwright.sync_api import sync_playwright

    client = Client()
    client.force_login(user)
    server = waitress.create_server(get_wsgi_application(), host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    url = f"http://127.0.0.1:{server.effective_port}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(base_url=url)
        context.add_cookies(
            [{"name": c.key, "value": c.value, "url": url} for c in client.cookies.values()]
        )
        yield context.new_page()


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
    with scratch_portal():
        from django.contrib.auth.models import User

        from portal.accounts.models import Project

        project = Project.objects.create(name="Benchmark", slug="benchmark")
        experiment, report_seconds = finished_experiment(project)
        gallery = f"/projects/benchmark/results/{experiment.results_id}/images/"
        visits = []
        with signed_in_page(User.objects.create_superuser("benchmark")) as page:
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
