import json
import subprocess
import sys
from pathlib import Path

import pytest
from django.contrib.auth import get_user_model
from django.urls import reverse

from cxrcore.errors import CxrError
from cxrcore.registry import discover, get_plugin

EXAMPLE = Path(__file__).parents[1] / "docs" / "example-plugin"
BUILT_IN = {
    "yolov1": "detection",
    "yolov3": "detection",
    "faster-rcnn": "detection",
    "timm-detector": "detection",
    "darkcovidnet": "classification",
    "darkcovidnet-modified": "classification",
    "cnn10": "classification",
    "timm-classifier": "classification",
}


def test_models_lists_every_plugin_with_its_presets(cxr):
    listed = json.loads(cxr("models", "--json").stdout)
    assert {model["name"]: model["task"] for model in listed} == BUILT_IN
    assert all(model["presets"] == ["paper", "default", "smoke"] for model in listed)


def test_listing_models_and_commands_imports_nothing_heavy():
    script = (
        "import sys, cxrcore.cli, cxrcore.registry;"
        "cxrcore.cli.build_app(); cxrcore.registry.discover();"
        "print({'torch', 'django', 'pandas', 'cv2', 'openvino'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("model", BUILT_IN)
def test_smoke_presets_need_no_download(model):
    assert not get_plugin(model).recipe("smoke").pretrained


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"epoch": 3}, "epoch is not a recipe field"),
        ({"epochs": "many"}, "epochs: Input should be a valid integer"),
        ({"folds": 1}, "folds must be 0, or 2"),
        ({"head": "round"}, "has no head 'round'. Use anchor, ultralytics"),
        ({"image_size": 100}, "multiple of 32"),
        ({"backbone": "../mine.yaml"}, "backbone: String should match"),
    ],
)
def test_a_slip_in_a_recipe_is_named(changes, message):
    with pytest.raises(CxrError, match=message):
        get_plugin("yolov3").recipe(**changes)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The documented example, really installed, beside a plugin that cannot be imported."""
    target = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLE], check=True)
    (target / "cxr_faulty.py").write_text("import a_library_that_is_missing")
    (info := target / "cxr_faulty-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: cxr-faulty\nVersion: 1")
    (info / "entry_points.txt").write_text("[cxrcore.plugins]\nfaulty = cxr_faulty:plugin")
    return target


@pytest.fixture
def _installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    discover.cache_clear()
    yield
    discover.cache_clear()


@pytest.mark.usefixtures("_installed")
class TestThirdPartyPlugins:
    def test_the_example_is_listed_and_the_broken_one_is_named(self, cxr):
        result = cxr("models", "--json")
        assert {model["name"] for model in json.loads(result.stdout)} == {*BUILT_IN, "tiny"}
        assert "faulty is broken" in result.stderr
        assert "a_library_that_is_missing" in result.stderr

    def test_the_example_trains_and_predicts(self, cxr, phantoms, tmp_path):
        cxr("train", phantoms, "--out", tmp_path, "--model=tiny", "--preset=smoke", "--folds=0")
        results = json.loads(cxr("predict", tmp_path / "final", phantoms, "--json").stdout)
        assert [result["model"]["name"] for result in results] == ["tiny"] * 60

    def test_the_example_is_on_the_launch_form(self, db, client, phantoms):
        from portal.accounts.models import Membership, Project
        from portal.datasets.services import import_paths

        project = Project.objects.create(name="Plugins", slug="plugins")
        user = get_user_model().objects.create_user("author")
        Membership.objects.create(project=project, user=user, role="manager")
        import_paths(project, "Synthetic", [phantoms], user)
        client.force_login(user)
        page = client.get(reverse("experiments:launch", args=[project.slug])).text
        assert 'value="tiny"' in page
        assert "faulty is broken" in page
