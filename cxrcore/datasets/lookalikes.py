"""Shortlist the pairs that may be copies, without comparing every pair.

Each image has a short descriptor of its whole self, which is filed in the cells of an inverted
index. Descriptors of its likely crops are then looked up there, by matrix products.
"""

from itertools import product

import numpy as np

from cxrcore.datasets.fingerprints import texture
from cxrcore.parallel import thread_map

ROUGH = (32, 1.2, 3.0)  # the texture's side and scales

_FREQUENCIES = 12
_DIMENSIONS = 96
_CELL_SIZE = 100
_CELLS_PER_IMAGE = 16
_PER_IMAGE = 3
_CHUNK = 3000
# Up to this many pairs are checked whatever their score, since scores from few images are rough.
_ALWAYS = 300
_LEAST_SCORE = 0.55
_MOST = 30_000

# Start and length along one axis. Any crop of up to a quarter is near enough to one of the pairs.
_SPANS = [(0.0, 1.0)] + [
    (start, length)
    for length, count in ((0.92, 3), (0.84, 3), (0.76, 5))
    for start in np.linspace(0, 1 - length, count).tolist()
]
_MIRRORED = (1, -1, 0, 1)  # the whole picture, from its right edge backwards
CROPS = np.array(
    [(*x, *y) for x, y in product(_SPANS, _SPANS) if 1 in (x[1], y[1]) or x[1] == y[1] > 0.8]
    + [(0.12, 0.76, 0.12, 0.76), _MIRRORED],
    np.float32,
)


def shortlist(
    thumbnails: np.ndarray, groups: np.ndarray, wholes: np.ndarray, parts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some of the wholes, each with a likely part, and the crop that leads from one to the other.

    `wholes` and `parts` are indices. Images that share a number in `groups` are not paired.
    """
    weights, offset = _projection(thumbnails)

    def describe(images: np.ndarray, crops: int = 1) -> np.ndarray:
        vectors = _flat_texture(thumbnails[images]) @ weights[:, : crops * _DIMENSIONS]
        vectors = vectors.reshape(-1, _DIMENSIONS)
        vectors -= offset
        return _normalise(vectors)

    def chunks(images: np.ndarray) -> list[np.ndarray]:
        return np.array_split(images, len(images) // _CHUNK + 1)

    index = _Index(np.concatenate(list(thread_map(describe, chunks(parts)))), groups[parts])

    def look_up(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return index.nearest(describe(images, len(CROPS)), groups[images].repeat(len(CROPS)))

    found = zip(*thread_map(look_up, chunks(wholes)), strict=True)
    whole, part, crops = _best_pairs(*(np.concatenate(a).reshape(-1, len(CROPS)) for a in found))
    return wholes[whole], parts[part], crops


def _flat_texture(thumbnails: np.ndarray) -> np.ndarray:
    pieces = np.array_split(thumbnails, len(thumbnails) // 64 + 1)  # that fit the cache
    return np.concatenate([texture(piece, *ROUGH) for piece in pieces]).reshape(len(thumbnails), -1)


def _normalise(vectors: np.ndarray) -> np.ndarray:
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-12)[:, None]
    return vectors


def _cosines(start: float, length: float) -> np.ndarray:
    """Low frequencies over part of an axis, fading towards its ends."""
    along = (((np.arange(ROUGH[0]) + 0.5) / ROUGH[0] - start) / length).clip(0, 1)
    fade = np.sqrt(np.sin(np.pi * along).clip(0)) / abs(length)
    return (np.cos(np.pi * along[:, None] * np.arange(_FREQUENCIES)) * fade[:, None]).astype("f4")


def _projection(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The linear map from a texture to each crop's descriptor.

    It is whitened on the data at hand, so that what these images have in common counts for little.
    """
    basis = np.kron(_cosines(0, 1), _cosines(0, 1))
    sample = _flat_texture(thumbnails[:: len(thumbnails) // 2000 + 1]) @ basis
    trust = len(sample) / (len(sample) + 30)
    mean = sample.mean(0) * trust
    if len(sample) < _DIMENSIONS:  # too few to choose axes by, so take the lowest frequencies
        frequency = np.hypot(*np.indices((_FREQUENCIES, _FREQUENCIES))).ravel()
        whiten = np.eye(len(frequency))[:, frequency.argsort()[:_DIMENSIONS]]
    else:
        variances, axes = np.linalg.eigh((sample - mean).T @ (sample - mean) / len(sample))
        spread = np.sqrt(variances + (1 - trust) * variances.mean() + 1e-6)
        whiten = (axes / spread)[:, -_DIMENSIONS:]
    whiten = whiten.astype(np.float32)
    # One axis at a time, which is a tenth of the work of multiplying by each crop's whole basis.
    weights = np.empty((len(basis), len(CROPS), _DIMENSIONS), np.float32)
    for at, (left, width, top, height) in enumerate(CROPS):
        across = _cosines(left, width) @ whiten.reshape(_FREQUENCIES, _FREQUENCIES, -1)
        both = _cosines(top, height) @ across.reshape(_FREQUENCIES, -1)
        weights[:, at] = both.reshape(-1, _DIMENSIONS)
    return weights.reshape(len(basis), -1), mean @ whiten


def _by_cell(cells: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions that hold each cell's number."""
    order = cells.argsort(kind="stable")
    return np.split(order, np.bincount(cells, minlength=count).cumsum()[:-1])


class _Index:
    def __init__(self, vectors: np.ndarray, groups: np.ndarray) -> None:
        self.vectors, self.groups = vectors, groups
        self.centres = vectors[::_CELL_SIZE].copy()
        if len(self.centres) <= _CELLS_PER_IMAGE:
            self.centres, self.members = self.centres[:1], [np.arange(len(vectors))]
            return
        for _ in range(3):  # k-means
            np.add.at(self.centres, self._cells(vectors), vectors)
            _normalise(self.centres)
        near = [
            np.argpartition(piece @ self.centres.T, -_CELLS_PER_IMAGE)[:, -_CELLS_PER_IMAGE:].copy()
            for piece in np.array_split(vectors, len(vectors) // 1000 + 1)
        ]
        filed = _by_cell(np.concatenate(near).ravel(), len(self.centres))
        self.members = [positions // _CELLS_PER_IMAGE for positions in filed]

    def _cells(self, vectors: np.ndarray) -> np.ndarray:
        pieces = np.array_split(vectors, len(vectors) // 1000 + 1)
        return np.concatenate([(piece @ self.centres.T).argmax(1) for piece in pieces])

    def nearest(self, queries: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the most similar image outside its group, and that similarity."""
        best, scores = np.zeros(len(queries), np.int32), np.full(len(queries), -2, np.float32)
        asked = _by_cell(self._cells(queries), len(self.centres))
        for members, asking in zip(self.members, asked, strict=True):
            if not len(members):
                continue
            filed, owners = self.vectors[members].T, self.groups[members]
            for start in range(0, len(asking), 1000):
                rows = asking[start : start + 1000]
                similar = queries[rows] @ filed
                top = similar.argmax(1)
                own = np.flatnonzero(owners[top] == groups[rows])
                similar[own] = np.where(groups[rows[own], None] == owners, -2, similar[own])
                top[own] = similar[own].argmax(1)
                best[rows], scores[rows] = members[top], similar[np.arange(len(rows)), top]
        return best, scores


def _best_pairs(parts: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """From each image's best match at each crop, the few different pairs worth checking."""
    everyone, picks = np.arange(len(parts)), []
    for _ in range(_PER_IMAGE):
        crop = scores.argmax(1)
        picks.append((everyone, parts[everyone, crop], crop, scores[everyone, crop]))
        scores[parts == picks[-1][1][:, None]] = -2
    whole, part, crop, score = map(np.concatenate, zip(*picks, strict=True))
    order = np.argsort(-score, kind="stable")[: max(_MOST, len(parts))]
    order = order[score[order] > np.where(np.arange(len(order)) < _ALWAYS, -1, _LEAST_SCORE)]
    return whole[order], part[order], CROPS[crop[order]]
