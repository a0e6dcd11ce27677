import gzip
import io
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from cxrcore.datasets.download import CATALOGUE, download
from cxrcore.errors import CxrError
from tests.datasets.build import boxes, labels, noise, read, write, zipped
from tests.imaging.files import encoded


@pytest.fixture
def host(tmp_path):
    """Publishes a set on a loopback server laid out like GitHub, and gives its address."""
    root = tmp_path / "host"
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(name, images, files=None, tables=()):
        public = CATALOGUE[name]
        members = {image: noise(image) for image in images} | (files or {})
        zipped(root / public.archive.path, {f"top/{n}": data for n, data in members.items()})
        write(root, "", dict(zip(public.tables, tables, strict=False)))
        return f"http://127.0.0.1:{server.server_port}"

    yield publish
    server.shutdown()
    server.server_close()


def fetched(name, url, tmp_path):
    samples, skipped = read(download(name, tmp_path / name, base_url=url))
    assert skipped == []
    return samples


def test_darkcovidnet_gets_its_patients_from_cohen(host, tmp_path):
    names = ["Covid-19/a.jpeg", "Covid-19/b.png", "No_findings/00000005_002.png"]
    cohen = "patientid,filename\n5,a.jpeg\n5,b.jpg\n"
    url = host(
        "darkcovidnet", ["logo.png", *(f"X-Ray Image DataSet/{n}" for n in names)], {}, [cohen]
    )
    assert [(*s.labels, s.patient) for s in fetched("darkcovidnet", url, tmp_path).values()] == [
        ("Covid-19", "cohen/5"),
        ("Covid-19", "cohen/5"),
        ("No_findings", "nih/5"),
    ]


def test_cohen(host, tmp_path):
    table = "patientid,finding,view,filename\n1,Pneumonia/Viral/SARS,PA,a.png\n"
    url = host("cohen", ["images/a.png", "docs/b.png"], {"metadata.csv": table})
    assert labels(fetched("cohen", url, tmp_path)) == {"a": ("SARS",)}


def test_nih_tables_are_cut_to_the_images(host, tmp_path):
    tables = [
        b"Image Index,Finding Label,Bbox [x,y,w,h],,,\n00000001_000.png,Mass,1,2,30,40\n",
        b"Image Index,Finding Labels\n00000001_000.png,Mass|Edema\n00000002_000.png,Edema\n",
    ]
    url = host("nih-boxes", ["images/00000001_000.jpg"], {}, map(gzip.compress, tables))
    [sample] = fetched("nih-boxes", url, tmp_path).values()
    assert (sample.labels, boxes(sample)) == (("Edema", "Mass"), [("Mass", 1, 2, 31, 42)])


def test_covid_lesions_are_boxed_from_masks(host, tmp_path):
    blue = np.zeros((20, 30, 3), np.uint8)
    blue[:10, :10, 2] = blue[19, 29, 2] = 200  # a lesion and a speck
    files = {
        "masks/m.png": encoded(blue),
        "metadata.csv": "patientid,finding,filename\n1,COVID-19,a.png\n2,SARS,b.png\n",
        "structure.csv": "Class,Filename,Mask,Top,Left\n"
        "COVID-19 Ground Glass Opacities,a.png,masks/m.png,5,40\n"
        "COVID-19 Consolidation,a.png,masks/m.png,10,45\n"
        "COVID-19 Left Lung,a.png,masks/m.png,50,0\n"
        "COVID-19 Consolidation,b.png,masks/m.png,0,0\n",
    }
    url = host("covid-lesions", ["images/a.png", "images/b.png"], files)
    [sample] = fetched("covid-lesions", url, tmp_path).values()
    assert boxes(sample) == [("COVID-19", 40, 5, 55, 20)]


def test_kermanys_pneumonia_is_told_apart_by_its_file_names(host, tmp_path):
    names = [f"dataset/train/PNEUMONIA/person1_{kind}_6.jpeg" for kind in ("bacteria", "virus")]
    found = read(download("kermany", tmp_path / "out", base_url=host("kermany", names)))[0]
    assert [(*one.labels, one.patient, one.split) for one in found.values()] == [
        ("bacterial", "out/person1", "train"),
        ("viral", "out/person1", "train"),
    ]


def test_the_command_shows_terms_before_fetching(host, tmp_path, cxr, monkeypatch):
    url = host("kermany", ["dataset/test/NORMAL/IM-0001-0001.jpeg"])
    command = ["download", "kermany", "--out", tmp_path / "out", "--mirror", url]
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    declined = cxr(*command)
    assert "CC BY 4.0" in declined.stdout
    assert declined.exit_code
    assert not (tmp_path / "out").exists()
    assert cxr(*command, "--yes").exit_code == 0
    [sample] = read(tmp_path / "out")[0].values()
    assert (sample.labels, sample.split) == (("normal",), "test")


@pytest.mark.parametrize(
    ("name", "image", "cause"),
    [
        ("darkcovidnet", "a.png", "Cannot download"),
        ("cohen", "images/../../../a.png", "outside its folder"),
        ("kermany", "moved/a.png", "none of the expected"),
    ],
)
def test_a_failed_download_leaves_nothing(host, tmp_path, name, image, cause):
    with pytest.raises(CxrError, match=cause):
        download(name, tmp_path / "out", base_url=host(name, [image]))
    assert [path.name for path in tmp_path.iterdir()] == ["host"]
