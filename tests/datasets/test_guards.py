import os
import stat
import struct
import zipfile

import pytest

from cxrcore.datasets import files, find_images, read_dataset, survey
from cxrcore.errors import CxrError
from cxrcore.imaging import ImageError, read_radiograph
from tests.datasets.build import noise, read, write, zipped


@pytest.mark.parametrize("name", ["../a.png", "x/../../a.png", "/a.png", "..\\a.png", "C:/a.png"])
def test_a_zip_that_leaves_its_folder_is_refused(tmp_path, name):
    with pytest.raises(CxrError, match="outside its folder"):
        read(zipped(tmp_path / "x.zip", {"good.png": noise("good"), name: noise("bad")}))


def test_a_zip_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 2**20)
    with pytest.raises(CxrError, match="expands past"):
        read(zipped(tmp_path / "x.zip", {"a.png": bytes(2**22)}))


def test_a_zip_member_is_not_inflated_past_its_stated_size(tmp_path):
    path = zipped(tmp_path / "x.zip", {"a.png": noise("a"), "b.png": bytes(2**22)})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 2**22), struct.pack("<I", 99)))
    assert read(path)[1] == ["b.png: The file is damaged inside its zip."]


def test_links_nested_zips_and_unbounded_compression_in_a_zip(tmp_path):
    link, packed = zipfile.ZipInfo("link.png"), zipfile.ZipInfo("packed.png")
    link.external_attr, packed.compress_type = stat.S_IFLNK << 16, zipfile.ZIP_BZIP2
    members = {"a.png": noise("a"), link: "a.png", packed: noise("b"), "inner.zip": b"PK"}
    samples, skipped = read(zipped(tmp_path / "x.zip", members))
    assert (list(samples), len(skipped)) == (["a"], 3)


def test_label_files_cannot_name_files_outside(tmp_path):
    write(tmp_path, "secret.png")
    table = f"image,label\na.png,A\n../secret.png,A\n{tmp_path}/secret.png,A\n"
    write(tmp_path / "set", "a.png", {"t.csv": table})
    for path in (tmp_path / "set", tmp_path / "set/t.csv"):
        samples, skipped = read(path)
        assert (list(samples), len(skipped)) == (["a"], 2)


def test_links_out_of_a_folder_are_followed_only_for_its_owner(tmp_path):
    outside, folder = write(tmp_path / "outside", "b.png c.png"), write(tmp_path / "set", "a.png")
    (folder / "b.png").symlink_to(outside / "b.png")
    (folder / "more").symlink_to(outside)
    (folder / "loop").symlink_to(folder)
    (folder / "self.png").symlink_to("self.png")
    os.mkfifo(folder / "pipe.png")
    found = survey(folder)
    assert ([entry.name for entry in found.entries], len(found.skipped)) == (["a.png"], 5)
    assert len(read_dataset(folder).samples) == 4


@pytest.mark.parametrize("entity", ['"' + "a" * 99 + '"', 'SYSTEM "secret.txt"'])
def test_xml_entities_are_refused(tmp_path, entity):
    xml = f"<!DOCTYPE a [<!ENTITY e {entity}>]><annotation><filename>&e;</filename></annotation>"
    with pytest.raises(CxrError, match="entities"):
        read(write(tmp_path, "a.png", {"a.xml": xml}))


def test_deep_nesting_is_an_error_and_yaml_builds_no_objects(tmp_path):
    with pytest.raises(CxrError, match="JSON"):
        read(write(tmp_path / "json", "a.png", {"x.json": "[" * 100_000}))
    texts = {"data.yaml": "names: !!python/tuple [no]", "a.txt": "0 .5 .5 .2 .2"}
    assert read(write(tmp_path / "yaml", "a.png", texts))[0]["a"].labels == ("no",)


def test_find_images_reports_a_bad_zip_as_one_bad_file(tmp_path):
    write(tmp_path, "one.png set/a.png set/.hidden.png", {"set/t.csv": "", "bad.zip": "no"})
    zipped(tmp_path / "good.zip", {"x/b.png": noise("b"), "__MACOSX/._b.png": ""})
    names = ["one.png", "set", "bad.zip", "good.zip"]
    found = dict(find_images(tmp_path / name for name in names))
    names = ["one.png", "set/a.png", "bad.zip", "good.zip/x/b.png"]
    assert list(found) == [f"{tmp_path}/{name}" for name in names]
    with pytest.raises(ImageError, match="not a zip"):
        read_radiograph(found.pop(f"{tmp_path}/bad.zip"))
    assert [read_radiograph(file).width for file in found.values()] == [100] * 3
