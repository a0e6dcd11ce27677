"""How long work tells its caller where it is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    # Set when an epoch ends: epoch, train_loss, validation_loss. A checkpoint exists by then.
    figures: Mapping[str, float] = field(default_factory=dict)


# Called often, so it should be cheap. It may raise to stop the work.
OnProgress = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """Report to nobody."""
