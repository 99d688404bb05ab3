"""The hybrid's three branches and what they are made of. Each turns a row into a vector of `width`."""

import torch
from torch import Tensor, nn

from redshank_core.vocabulary import CATEGORIES
from trainer.settings import NetworkSettings


class PiecewiseLinear(nn.Module):
    """Each value in [0, 1] becomes `bins` numbers that fill up in turn. With no bins it stays one number."""

    starts: Tensor

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.bins = bins
        self.width = max(bins, 1)
        self.register_buffer("starts", torch.arange(bins) + 0.5, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        if not self.bins:
            return features.unsqueeze(2)
        return nn.functional.hardtanh(features.unsqueeze(2) * self.bins - self.starts, -0.5, 0.5)


class EntropyAttention(nn.Module):
    """alpha = softmax(W x + b) * (1 + gamma H), with gamma learnt from 0."""

    def __init__(self, features: int, entropy_weighting: bool) -> None:
        super().__init__()
        self.scores = nn.Linear(features, features)
        nn.init.zeros_(self.scores.weight)
        nn.init.zeros_(self.scores.bias)
        self.gamma = nn.Parameter(torch.zeros(()), requires_grad=entropy_weighting)

    def forward(self, features: Tensor, entropy: Tensor) -> Tensor:
        return self.scores(features).softmax(dim=1) * (1 + self.gamma * entropy)


class DenseBranch(nn.Module):
    def __init__(self, features: int, inputs: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.width = settings.dnn_width
        self.features = features
        self.attention = EntropyAttention(features, settings.entropy_weighting)
        if not settings.attention:
            # It starts out even, and then stays so.
            self.attention.requires_grad_(False)
        self.first = nn.Linear(features * inputs, self.width)
        self.residual = nn.ModuleList(nn.Linear(self.width, self.width) for _ in range(2))

    def forward(self, features: Tensor, encoded: Tensor, entropy: Tensor) -> Tensor:
        # Times the number of features, so that even attention leaves a row as it is.
        alpha = self.attention(features, entropy) * self.features
        hidden = self.first((encoded * alpha.unsqueeze(2)).flatten(1)).relu()
        for layer in self.residual:
            hidden = hidden + layer(hidden).relu()
        return hidden


class ConvolutionBranch(nn.Module):
    def __init__(self, inputs: int, settings: NetworkSettings) -> None:
        super().__init__()
        channels, kernel = settings.cnn_channels, settings.cnn_kernel
        self.width = 2 * channels
        self.blocks = nn.Sequential(
            nn.Conv1d(inputs, channels, kernel, padding=kernel // 2),
            nn.ReLU(),
            nn.Conv1d(channels, self.width, kernel, padding=kernel // 2),
            nn.ReLU(),
        )

    def forward(self, sequence: Tensor) -> Tensor:
        return self.blocks(sequence.transpose(1, 2)).mean(dim=2)


class RecurrentBranch(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        self.width = 2 * width
        self.lstm = nn.LSTM(inputs, width, num_layers=layers, bidirectional=True)
        self.pooling = nn.Linear(self.width, self.width)

    def forward(self, sequence: Tensor) -> Tensor:
        states, _ = self.lstm(sequence.transpose(0, 1))
        # Each dimension has its own attention over the columns.
        return (self.pooling(states).softmax(dim=0) * states).sum(dim=0)


def head(inputs: int, settings: NetworkSettings) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, settings.head_width),
        nn.ReLU(),
        nn.Dropout(settings.head_dropout),
        nn.Linear(settings.head_width, len(CATEGORIES)),
    )
