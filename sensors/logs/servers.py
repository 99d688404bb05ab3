"""A row without TCP flags does not say who opened it. The log's handshakes may."""

import numpy as np

from redshank_core.flows import Missing, TcpFlag
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import compiled, kernel
from redshank_core.vocabulary import FlowState
from sensors.records.normalise import complete, orient

REMEMBERED = 16_384


class KnownServers:
    def __init__(self) -> None:
        self._keys = np.zeros(REMEMBERED, np.uint64)

    def learn(self, flows: np.ndarray) -> None:
        _note_servers(flows, self._keys)

    def orient(self, flows: np.ndarray) -> None:
        """A flooded server's answers to SYNs that the log's writer missed would pass for its own probes."""
        answers = np.zeros(len(flows), bool)
        _find_answers(flows, self._keys, answers)
        if answers.any():
            orient(flows, answers)
            complete(flows)


@compiled
def _key(hi: int, lo: int, port: int) -> np.uint64:
    return mix(mix(mix(1, hi), lo), port)


@kernel
def _note_servers(flows: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(flows)):
        flow = flows[index]
        if flow["src_flags"] & flow["dst_flags"] & TcpFlag.SYN:
            key = _key(flow["dst_hi"], flow["dst_lo"], flow["dport"])
            keys[slot_of(key, len(keys))] = key


@kernel
def _find_answers(flows: np.ndarray, keys: np.ndarray, answers: np.ndarray) -> None:
    for index in range(len(flows)):
        flow = flows[index]
        if flow["missing"] & Missing.TCP_FLAGS and flow["state"] == FlowState.CON:
            key = _key(flow["src_hi"], flow["src_lo"], flow["sport"])
            answers[index] = keys[slot_of(key, len(keys))] == key
