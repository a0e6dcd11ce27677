"""Schemathesis on real rows. No worker runs, so whatever it launches only waits."""

import json
from urllib.parse import urlsplit

import pytest

from portal.accounts.tokens import create_token
from portal.clinic.services.publishing import publish
from portal.experiments.services import evaluate
from tests.portal.fuzzing import fuzz

CONFIG = """
[parameters]
"path.project" = "chest"
"path.number" = 1
"path.row" = 0
"path.name" = "classes.csv"

# It takes the same body as a launch, whose many fields are half of the work.
[[operations]]
include-path-regex = "/plan$"
phases.coverage.enabled = false
"""
ROW = """
[[operations]]
include-path-regex = "/{}/"
parameters = {{ "path.id" = {} }}
"""


@pytest.mark.services
def test_answers_and_errors_keep_to_the_schema(live_server, finished, dataset, manager, tmp_path):
    publish(finished.bundle, reason="So that it cannot be deleted")
    rows = {
        "experiments": finished,
        "results": finished.results,
        "bundles": finished.bundle,
        "evaluations": evaluate(finished.bundle, dataset, manager),
    }
    config = CONFIG + "".join(ROW.format(kind, row.pk) for kind, row in rows.items())
    options = ("--include-path-regex", "/(projects|plugins)", "--report-har-path", "calls.har")

    fuzz(live_server.url, create_token(manager, "Fuzzing"), tmp_path, *options, config=config)

    calls = json.loads((tmp_path / "calls.har").read_text())["log"]["entries"]
    answered = {urlsplit(c["request"]["url"]).path for c in calls if c["response"]["status"] < 300}
    for kind, row in rows.items():
        assert f"/api/v1/projects/chest/{kind}/{row.pk}" in answered
    for ending in ("/folds/1", "/model.zip", "/classes.csv", "/heat-map.png", "/comments"):
        assert any(path.endswith(ending) for path in answered), ending
