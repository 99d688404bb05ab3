"""One ONNX graph on one thread."""

import os

import numpy as np

# Read once, at import. Otherwise ONNX Runtime keeps usage events for Microsoft under ~/.cache.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

# ONNX Runtime has separate routines for the smallest batches, which round differently.
_ROW_MULTIPLE = 4


class Graph:
    """Takes float32 arrays with a row per flow, and gives class probabilities."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Memory plans are kept per batch size, and ours vary without end.
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            model, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._inputs = [node.name for node in self._session.get_inputs()]

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        """An input that the graph has no use for is left out."""
        rows = len(inputs[self._inputs[0]])
        padding = -rows % _ROW_MULTIPLE if rows else _ROW_MULTIPLE
        feed = {name: _pad(inputs[name], padding) for name in self._inputs}
        return self._session.run(None, feed)[0][:rows]


def _pad(array: np.ndarray, rows: int) -> np.ndarray:
    return np.concatenate([array, np.zeros((rows, array.shape[1]), np.float32)]) if rows else array
