"""Compiling a trained network: ONNX, then the lowest precision that changes no answer."""

import copy
import logging
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cxrcore.inference.answers import calibrate, decide, evidence
from cxrcore.inference.bundle import INT8, ONNX
from cxrcore.inference.card import Card, Compiled
from cxrcore.parallel import thread_map

AGREEMENT = 0.995
# Fewer validation images than this cannot show that answers stay the same.
MIN_CHECKED = 100


def export_onnx(module: nn.Module, example: Tensor, path: Path) -> None:
    model = copy.deepcopy(module).cpu().eval()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The tracing exporter takes a second or two where the newer one takes ten to thirty.
        torch.onnx.export(
            model,
            (example,),
            path,
            dynamo=False,
            input_names=["pixels"],
            output_names=["decoded"],
            dynamic_axes={"pixels": {0: "images"}, "decoded": {0: "images"}},
        )


def lower_precision(
    card: Card, folder: Path, examples: np.ndarray, validation: np.ndarray, truth: np.ndarray
) -> Compiled:
    """Quantises on `examples` of training pixels, and checks on `validation` pixels."""
    import openvino

    from cxrcore.inference.compiled import CompiledEngine, read_model

    def labels(model: Any, precision: Compiled) -> np.ndarray:
        engine = CompiledEngine(model, precision)
        outputs = thread_map(lambda pixels: engine.run(pixels[None], True)[0], validation)
        rows = calibrate(card, np.stack([evidence(card, output) for output in outputs]))
        names = [decide(dict(zip(card.classes, row, strict=True)), card.thresholds) for row in rows]
        return np.array([card.classes.index(name) for name in names])

    model = read_model(folder / ONNX)
    quantised = _quantise(model, examples)
    if card.recipe.precision != "int8":
        exact = labels(model, "float")
        if not same_answers(exact, labels(quantised, "int8"), truth):
            return "bfloat16" if same_answers(exact, labels(model, "bfloat16"), truth) else "float"
    openvino.save_model(quantised, folder / INT8, compress_to_fp16=False)
    return "int8"


def same_answers(exact: np.ndarray, lowered: np.ndarray, truth: np.ndarray) -> bool:
    """Nearly all labels are equal, and no class loses sensitivity."""
    found = [np.bincount(truth, labels == truth) for labels in (exact, lowered)]
    return bool((exact == lowered).mean() >= AGREEMENT and (found[1] >= found[0]).all())


def _quantise(model: Any, examples: np.ndarray) -> Any:
    # Its import would log that CUDA is missing, which quantising does not need.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf

    nncf.set_log_level(logging.ERROR)
    names = [node.get_friendly_name() for node in model.get_ops()]
    # A head on a frozen stem costs little and is sensitive, so it stays in float.
    frozen = any(name.startswith("/stem/") for name in names)
    head = [name for name in names if frozen and not name.startswith("/stem/")]
    attends = any("/attn/" in name for name in names)
    with redirect_stdout(StringIO()):  # its progress bars have no switch
        return nncf.quantize(
            model,
            nncf.Dataset(list(examples[:, None])),
            subset_size=len(examples),
            preset=nncf.QuantizationPreset.MIXED,
            model_type=nncf.ModelType.TRANSFORMER if attends else None,
            ignored_scope=nncf.IgnoredScope(names=head, validate=False),
        )
