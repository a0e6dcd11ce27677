"""Running an exported network on the CPU with OpenVINO."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import openvino

from cxrcore.inference.bundle import INT8, ONNX
from cxrcore.inference.card import Compiled
from cxrcore.parallel import cores

# Two threads that both read their first tensor at once deadlock in OpenVINO's bindings.
_ = openvino.Tensor(openvino.Type.u8, [1]).data


def read_model(path: Path) -> Any:
    """With the batch fixed at one image: static shapes run faster, and no answer then depends on
    the images that happened to be sent with it."""
    model = openvino.Core().read_model(path)
    model.reshape([1, *list(model.input().get_partial_shape())[1:]])
    return model


class CompiledEngine:
    batch_size = 1

    def __init__(self, model: Any, precision: Compiled) -> None:
        self._model = model
        native = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._floats = "bf16" if precision == "bfloat16" and native else "f32"
        self._lock = threading.Lock()
        self._compiled: dict[bool, Any] = {}
        self._idle: dict[bool, list[Any]] = {False: [], True: []}

    @classmethod
    def open(cls, folder: Path, precision: Compiled) -> "CompiledEngine":
        return cls(read_model(folder / (INT8 if precision == "int8" else ONNX)), precision)

    def run(self, inputs: np.ndarray, in_parallel: bool = False) -> np.ndarray:
        """A lone call gets every core. Calls `in_parallel` get one each, which wastes less."""
        with self._request(in_parallel) as request:
            return np.concatenate([request.infer(one[None])[0] for one in inputs])

    @contextmanager
    def _request(self, in_parallel: bool) -> Iterator[Any]:
        # Lent, not kept by each thread: one that a thread drops as Python exits aborts the process.
        idle = self._idle[in_parallel]
        with self._lock:
            if in_parallel not in self._compiled:
                self._compiled[in_parallel] = self._compile(in_parallel)
            request = idle.pop() if idle else self._compiled[in_parallel].create_infer_request()
        try:
            yield request
        finally:
            idle.append(request)

    def _compile(self, in_parallel: bool) -> Any:
        options = {"NUM_STREAMS": str(cores())} if in_parallel else {"PERFORMANCE_HINT": "LATENCY"}
        # Pinned threads would fight the decoder's, and other processes', for the same cores.
        options |= {"INFERENCE_PRECISION_HINT": self._floats, "ENABLE_CPU_PINNING": "NO"}
        return openvino.Core().compile_model(self._model, "CPU", options)
