"""Schemathesis, aimed at a server that the test has started."""

import subprocess
import sys
from pathlib import Path

# The schema can say that a field is a file, but not that its bytes are a radiograph.
CHECKS = "[checks]\npositive_data_acceptance.enabled = false\n"


def fuzz(url, secret, folder, *options, config=""):
    """Fails on any answer that breaks the schema."""
    (folder / "schemathesis.toml").write_text(CHECKS + config)
    fuzzed = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{url}/api/v1/schema"),
            *("--header", f"Authorization: Bearer {secret}", "--max-examples", "10", "--seed", "1"),
            *("--phases", "coverage,fuzzing", "--suppress-health-check", "all"),
            *("--request-timeout", "120", "--no-color", *options),
        ],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    print(fuzzed.stdout, fuzzed.stderr)
    assert fuzzed.returncode == 0
