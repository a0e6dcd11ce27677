import numpy as np
import pytest
import torch

from cxrcore.training import images
from cxrcore.training.cache import Cache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CXR_CACHE", str(tmp_path))
    monkeypatch.setenv("CXR_CACHE_GB", str(2**20 / 2**30))
    return Cache()


def test_it_stays_within_its_limit_and_keeps_what_is_in_use(cache):
    entry = {"pixels": np.zeros(50_000, np.uint8)}
    for number in range(100):
        cache.put(str(number), entry)
        assert cache.get("0") is not None
        assert sum(file.stat().st_size for file in cache.folder.iterdir()) <= 2**20
    assert cache.get("1") is None


def test_an_entry_cut_short_is_a_miss(cache):
    cache.put("key", {"pixels": np.ones(100)})
    (cache.folder / "key").write_bytes((cache.folder / "key").read_bytes()[:-8])
    assert cache.get("key") is None


def test_rows_past_the_memory_budget_are_read_when_needed(monkeypatch):
    monkeypatch.setattr(images, "CPU_BUDGET", 3 * 8)
    rows, read = np.arange(40, dtype=np.uint8).reshape(5, 8), []
    shelf = images.Shelf(5, lambda row: read.append(row) or rows[row], torch.device("cpu"))
    for number, row in enumerate(rows):
        shelf.put(number, row)
    assert shelf.take([4, 0, 3, 2]).tolist() == rows[[4, 0, 3, 2]].tolist()
    assert read == [4, 3]
