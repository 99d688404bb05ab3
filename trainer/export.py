"""From torch modules to ONNX graphs that are known to give the same answers."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from redshank_core.model.runtime import Graph

PARITY = 1e-4
_PARITY_BATCHES = (1, 7, 1000)


def run_module(module: nn.Module, inputs: dict[str, np.ndarray]) -> np.ndarray:
    with torch.no_grad():
        return module(*map(torch.from_numpy, inputs.values())).numpy()


def to_onnx(module: nn.Module, inputs: dict[str, np.ndarray]) -> bytes:
    """`inputs` are example rows by input name. The graph is checked against the module on them."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # It warns that an LSTM may bake in its batch size, which the check below rules out.
        warnings.simplefilter("ignore")
        # The tracing exporter: the newer one takes ten times as long and stores source paths in the graph.
        torch.onnx.export(
            module.cpu().eval(),
            tuple(torch.from_numpy(rows[:2]) for rows in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["probabilities"],
            dynamic_axes={name: {0: "rows"} for name in (*inputs, "probabilities")},
            opset_version=17,
            dynamo=False,
        )
    graph = Graph(buffer.getvalue())
    for size in _PARITY_BATCHES:
        batch = {name: rows[:size] for name, rows in inputs.items()}
        if not (error := np.abs(graph(**batch) - run_module(module, batch)).max()) <= PARITY:
            raise RuntimeError(f"the ONNX graph differs from torch by {error:.2g} on {size} rows")
    return buffer.getvalue()


def to_int8(student: bytes, scaled: np.ndarray) -> bytes:
    """Ranges are fixed from `scaled`: taken per batch, they would make a verdict depend on its neighbours."""
    from onnxruntime import quantization

    class Examples(quantization.CalibrationDataReader):
        batches = iter([{"features": scaled}])

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.batches, None)

    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(student)
        # It advises, on the root logger, a preparation step that this graph does not need.
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                source,
                target,
                Examples(),
                op_types_to_quantize=["Gemm", "Relu"],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                # Seven-bit weights cannot saturate, so every processor gives the same sums.
                reduce_range=True,
            )
        finally:
            logging.disable(logging.NOTSET)
        return target.read_bytes()
