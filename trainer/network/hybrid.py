"""Three branches side by side, and a head over their concatenated outputs."""

import torch
from torch import Tensor, nn

from redshank_core.vocabulary import CATEGORIES
from trainer.network.branches import ConvolutionBranch, DenseBranch, PiecewiseLinear, RecurrentBranch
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

    def __init__(
        self, features: int, encoding_bins: int, settings: NetworkSettings, dnn_alone_share: float = 0.0
    ) -> None:
        super().__init__()
        self.dnn_alone_share = dnn_alone_share
        self.encoding = PiecewiseLinear(encoding_bins)
        self.dnn = (
            DenseBranch(features, self.encoding.width, settings) if "dnn" in settings.branches else None
        )
        self.cnn = ConvolutionBranch(self.encoding.width, settings) if "cnn" in settings.branches else None
        self.lstm = RecurrentBranch(self.encoding.width, settings) if "lstm" in settings.branches else None
        self.branch_dropout = BranchDropout(settings.branch_dropout)
        self.head = nn.Sequential(
            nn.Linear(
                sum(branch.width for branch in (self.dnn, self.cnn, self.lstm) if branch), settings.head_width
            ),
            nn.ReLU(),
            nn.Dropout(settings.head_dropout),
            nn.Linear(settings.head_width, len(CATEGORIES)),
        )

    def forward(self, features: Tensor, entropy: Tensor) -> Tensor:
        sequence = self.encoding(features)
        outputs = [self.dnn(features, sequence, entropy)] if self.dnn else []
        slow = [branch for branch in (self.cnn, self.lstm) if branch]
        if self.training and self.dnn and self.dnn_alone_share and torch.rand(()) < self.dnn_alone_share:
            return self.head(nn.functional.pad(outputs[0], (0, sum(branch.width for branch in slow))))
        outputs += [branch(sequence) for branch in slow]
        return self.head(torch.cat(self.branch_dropout(outputs), dim=1))
