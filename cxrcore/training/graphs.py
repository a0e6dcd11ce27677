"""Replaying a network's forward and backward passes as CUDA graphs.

At the papers' batch sizes a GPU finishes each kernel before Python has launched the next.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from cxrcore.network import Network


class Replay:
    """Calls the network in training mode. Each input shape is captured when it first appears."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._graphs: dict[torch.Size, Callable[[Tensor], Any]] = {}
        # Steps never overlap, so every shape's graph can use the same memory.
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, inputs: Tensor) -> Any:
        if inputs.shape not in self._graphs:
            wrapper = nn.Sequential(self._network)  # capture replaces its `forward`
            # Capture runs on a stream of its own, which draws two harmless warnings.
            warnings.filterwarnings("ignore", "The AccumulateGrad node's|Attempting to run cuBLAS")
            torch.clear_autocast_cache()
            with torch.autocast("cuda", torch.bfloat16, torch.is_autocast_enabled(), False):
                self._graphs[inputs.shape] = torch.cuda.make_graphed_callables(
                    wrapper, (inputs.clone(),), allow_unused_input=True, pool=self._pool
                )
        return self._graphs[inputs.shape](inputs)
