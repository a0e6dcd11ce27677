import io

import pytest

from cxrcore.errors import CxrError
from portal import environment, storage


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.services)])
def _either_storage(request, settings):
    if request.param == "s3":
        files = environment.storage(request.getfixturevalue("s3").new_storage(), None)
        settings.STORAGES = {**settings.STORAGES, "default": files}


@pytest.mark.usefixtures("_either_storage")
def test_a_folder_and_s3_behave_alike(tmp_path):
    storage.put("runs/1/card.json", b"old")
    storage.put("runs/1/card.json", io.BytesIO(b"new"))
    storage.put("runs/1/deep/é b.bin", b"")
    storage.put("runs/10/other", b"kept")
    storage.fetch_folder("runs/1", tmp_path)
    storage.put_folder("copy", tmp_path)
    storage.delete_folder("runs/1")
    assert sorted(storage.keys("")) == ["copy/card.json", "copy/deep/é b.bin", "runs/10/other"]
    assert storage.StoredFile("copy/card.json").read_bytes() == b"new"
    assert list(storage.keys("nothing/here")) == []
    with pytest.raises(FileNotFoundError):
        storage.StoredFile("runs/1/card.json").read_bytes()


def test_a_write_that_breaks_off_leaves_the_old_content(settings):
    class BreaksOff(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError("broken")
            return super().read(size)

    storage.put("weights", b"old")
    with pytest.raises(OSError, match="broken"):
        storage.put("weights", BreaksOff(bytes(200_000)))
    assert [file.read_bytes() for file in (settings.CXR_HOME / "files").iterdir()] == [b"old"]


@pytest.mark.parametrize("text", ["../private", "{tmp}/private", "link", "missing", "a\0b"])
def test_only_paths_inside_the_allowed_folders_are_given_out(settings, tmp_path, text):
    allowed = tmp_path / "allowed"
    (allowed / "ward").mkdir(parents=True)
    (tmp_path / "private").mkdir()
    (allowed / "link").symlink_to(tmp_path / "private")
    settings.SERVER_FOLDERS = [allowed]
    assert storage.server_path("ward") == storage.server_path(f"{allowed}/ward") == allowed / "ward"
    with pytest.raises(CxrError, match="allowed server folders"):
        storage.server_path(text.format(tmp=tmp_path))
