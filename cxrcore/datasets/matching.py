"""Find the file that a label names. Only listed files can be found, so no path leads outside."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from operator import eq

from cxrcore.datasets.files import IMAGE_SUFFIX

NOT_FOUND = "The image was not found."


@dataclass(frozen=True, slots=True)
class Match:
    name: str = ""
    closeness: tuple[int, bool] = (0, False)  # path parts that agree; whether the extension does
    problem: str = ""


def _parts(path: str) -> tuple[str, ...]:
    """Without extension or case, and with accents composed, as macOS's are not."""
    path = IMAGE_SUFFIX.sub("", unicodedata.normalize("NFC", path)).casefold().replace("\\", "/")
    return tuple(part for part in path.split("/") if part not in ("", ".", ".."))


class Matcher:
    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._folders: set[str] = set()
        for name in names:
            parts = _parts(name)
            self._folders.update(set(parts[-2:-1]) - {"images"})
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(name)

    def find(self, reference: str, label_file: str) -> Match:
        parts = _parts(reference)[-32:]
        if not parts:
            return Match(problem="No image is named.")
        for start in range(len(parts)):
            if found := self._by_ending.get(parts[start:]):
                return self._choose(found, reference, label_file, len(parts) - start)
            if start == len(parts) - 2 and parts[start] in self._folders:
                break  # its folder is here without it, so a namesake elsewhere is another image
        outside = " Paths cannot lead outside the data." * (".." in reference.split("/"))
        return Match(problem=NOT_FOUND + outside)

    def _choose(self, found: list[str], reference: str, label_file: str, depth: int) -> Match:
        file = reference.replace("\\", "/").rpartition("/")[2]
        home = label_file.split("/")[:-1]

        def rank(name: str) -> tuple[int, bool, bool, bool]:
            *folders, own = name.split("/")
            beside = len(folders) == len(home) + depth - 1 and depth > 1
            # annotations/train.json means the one in train/, not its namesake in val/.
            called = any(len(part) > 2 and part in label_file for part in folders[-1:])
            return sum(takewhile(bool, map(eq, folders, home))), own == file, beside, called

        ranks = [rank(name) for name in found[:1000]]
        best = max(ranks)
        if len(found) > len(ranks) or ranks.count(best) > 1:
            return Match(problem="The name is ambiguous: several images have it. Give its folder.")
        return Match(found[ranks.index(best)], (depth, best[1]))
