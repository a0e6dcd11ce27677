"""Everything that a fold needs to go on after an interruption, in one file."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.optim import Optimizer

from cxrcore.files import replacing
from cxrcore.network import Network


def learned(network: Network) -> dict[str, Tensor]:
    """The weights that training changes."""
    return {k: v for k, v in network.state_dict().items() if not k.startswith("stem.")}


@dataclass
class TrainingState:
    network: Network
    optimizer: Optimizer
    history: list[dict[str, float]] = field(default_factory=list)  # one row an epoch
    best: dict[str, Tensor] = field(default_factory=dict)  # weights, when stopping early

    def save(self, path: Path) -> None:
        parts = {"now": learned(self.network), "best": self.best}
        parts |= self.optimizer.state_dict()["state"]
        tensors = {
            f"{part}/{name}": tensor.cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        with replacing(path) as draft:
            save_file(tensors, draft, {"history": json.dumps(self.history)})

    def load(self, path: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(path, "pt") as file:
            self.history = json.loads(file.metadata()["history"])
            for key in file.keys():  # noqa: SIM118 (not a dict)
                part, name = key.split("/", 1)
                parts[part][name] = file.get_tensor(key).clone()
        self.network.load_state_dict(parts.pop("now"), strict=False)
        self.best = parts.pop("best", {})
        moments = {int(number): named for number, named in parts.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
        # Fused optimisers walk memory directly, so moments must be laid out as their weights are.
        for weights, named in self.optimizer.state.items():
            for name, moment in named.items():
                if moment.shape == weights.shape:
                    named[name] = weights.detach().clone().copy_(moment)
