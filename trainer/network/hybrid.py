"""The paper's network: three branches read the same features, and a head their concatenated outputs."""

import torch
from torch import Tensor, nn

from trainer.network.branches import ConvolutionBranch, DenseBranch, PiecewiseLinear, RecurrentBranch, head
from trainer.settings import NetworkSettings


class BranchDropout(nn.Module):
    """Zeroes whole branches for a training step, never all of them, and scales up the others."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, outputs: list[Tensor]) -> list[Tensor]:
        if not self.training or len(outputs) == 1:
            return outputs
        while not (kept := torch.rand(len(outputs)) >= self.probability).any():
            pass
        # A fresh zero, not a product: the backward pass then skips the branch.
        return [
            output / (1 - self.probability) if keep else torch.zeros_like(output)
            for output, keep in zip(outputs, kept, strict=True)
        ]


class Hybrid(nn.Module):
    """Scaled features and their entropies, both (rows, features), to logits."""

    def __init__(self, features: int, encoding_bins: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoding = PiecewiseLinear(encoding_bins)
        self.dnn = (
            DenseBranch(features, self.encoding.width, settings) if "dnn" in settings.branches else None
        )
        self.cnn = ConvolutionBranch(self.encoding.width, settings) if "cnn" in settings.branches else None
        self.lstm = (
            RecurrentBranch(self.encoding.width, settings.lstm_width, layers=2)
            if "lstm" in settings.branches
            else None
        )
        self.branch_dropout = BranchDropout(settings.branch_dropout)
        self.head = head(sum(each.width for each in (self.dnn, self.cnn, self.lstm) if each), settings)

    def forward(self, features: Tensor, entropy: Tensor) -> Tensor:
        sequence = self.encoding(features)
        outputs = [self.dnn(features, sequence, entropy)] if self.dnn else []
        outputs += [branch(sequence) for branch in (self.cnn, self.lstm) if branch]
        return self.head(torch.cat(self.branch_dropout(outputs), dim=1))
