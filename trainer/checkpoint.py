"""A training run's state between epochs, so that an interrupted run goes on to the same result."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.state import State, decode_state, encode_state

Weights = dict[str, np.ndarray]


def weights_of(network: nn.Module) -> Weights:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def set_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def moments_of(optimizer: torch.optim.Optimizer) -> dict[str, Weights]:
    state = optimizer.state_dict()["state"]
    return {
        str(key): {name: value.cpu().numpy() for name, value in each.items()} for key, each in state.items()
    }


def set_moments(optimizer: torch.optim.Optimizer, moments: dict[str, Weights]) -> None:
    state = {
        int(key): {name: torch.tensor(value) for name, value in each.items()} for key, each in moments.items()
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


class Checkpoint:
    """`run` identifies the data and the recipe: the state of any other run is not used."""

    def __init__(self, path: Path, run: str) -> None:
        self.path = path
        self.run = run

    def load(self) -> State | None:
        if not self.path.exists():
            return None
        try:
            state = decode_state(self.path.read_bytes())
        except InputError as error:
            raise InputError(f"{self.path}: {error}; delete it to start again") from error
        return state if state.get("run") == self.run else None

    def save(self, state: State) -> None:
        with write_whole(self.path) as stream:
            stream.write(encode_state(state | {"run": self.run}))
