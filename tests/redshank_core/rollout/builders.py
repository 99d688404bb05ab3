"""Bundles with a known behaviour, made from the shipped one."""

import functools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from redshank_core.kafka.status import SegmentStatus
from redshank_core.model import manifest as layout
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.manifest import Vectors
from redshank_core.vocabulary import CATEGORIES, NORMAL

shipped = functools.cache(lambda: load_bundle("open"))


def segment(name, **fields):
    zeros = dict.fromkeys(("last_seen", "partition", "flows_scored", "packet_time", "lost_messages"), 0)
    return SegmentStatus(name=name, model_version="", gaps=(), **zeros | fields)


def twin(name):
    """Another version that scores as the shipped one does."""
    return Bundle.seal(shipped().manifest, shipped().files | {layout.CARD: name.encode()})


def flags_everything():
    return _constant(CATEGORIES.index("Exploits"))


def flags_nothing():
    return _constant(NORMAL)


def _constant(category):
    width, answer = shipped().preprocess.width, np.eye(len(CATEGORIES), dtype=np.float32)[category]
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["features", "zeros", "answer"], ["probabilities"])],
        "constant",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["rows", width])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["rows", len(answer)])],
        [
            numpy_helper.from_array(np.zeros((width, len(answer)), np.float32), "zeros"),
            numpy_helper.from_array(answer, "answer"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    values = Vectors.model_validate_json(shipped().files[layout.VECTORS]).values
    expected = [answer.tolist()] * len(values)
    files = dict.fromkeys((layout.HYBRID, layout.STUDENT), model.SerializeToString())
    files[layout.VECTORS] = (
        Vectors(values=values, hybrid=expected, student=expected).model_dump_json().encode()
    )
    return Bundle.seal(shipped().manifest, shipped().files | files)
