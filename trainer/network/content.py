"""The `field` network, in which each branch reads what it is made for."""

import torch
from torch import Tensor, nn

from redshank_core.model.inputs import PROFILE_SHAPE, PROFILE_WIDTH, SEQUENCE_SHAPE, SEQUENCE_WIDTH
from trainer.network.branches import DenseBranch, PiecewiseLinear, RecurrentBranch, head
from trainer.settings import NetworkSettings

_PACKET_BINS = 6


class ProfileBranch(nn.Module):
    """The same filters pass over both directions. Which class they fire on matters, so nothing is pooled."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        sides, classes, followers = PROFILE_SHAPE
        channels, kernel = 2 * settings.cnn_channels, settings.cnn_kernel
        self.width = sides * channels
        self.blocks = nn.Sequential(
            nn.Conv1d(followers, channels, kernel, padding="same"),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(channels * classes, channels),
            nn.ReLU(),
        )

    def forward(self, profile: Tensor) -> Tensor:
        # Shares are mostly small, and weights start out for inputs of about 1.
        directions = 4 * profile.reshape(-1, *PROFILE_SHAPE[1:]).transpose(1, 2)
        return self.blocks(directions).reshape(-1, self.width)


class PacketBranch(RecurrentBranch):
    """One layer of twice the width, which costs less than two and has only a dozen steps to read."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(SEQUENCE_SHAPE[1] * _PACKET_BINS, 2 * settings.lstm_width, layers=1)
        self.encoding = PiecewiseLinear(_PACKET_BINS)

    def forward(self, sequence: Tensor) -> Tensor:
        packets = (self.encoding(sequence) + 0.5).reshape(-1, SEQUENCE_SHAPE[0], self.lstm.input_size)
        states, _ = self.lstm(packets.transpose(0, 1))
        # A softmax over the packets, spelt out: ONNX Runtime's own is slow on any but the last axis.
        attention = self.pooling(states).exp()
        return 4 * (attention * states).sum(dim=0) / attention.sum(dim=0)


class ContentHybrid(nn.Module):
    """Rows of features and shape, and the features' entropies, to logits. A branch with no input gives 0."""

    def __init__(self, features: int, encoding_bins: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.parts = (features, PROFILE_WIDTH, SEQUENCE_WIDTH)
        self.branch_dropout = settings.branch_dropout
        self.encoding = PiecewiseLinear(encoding_bins)
        used = settings.branches
        self.dnn = DenseBranch(features, self.encoding.width, settings) if "dnn" in used else None
        self.cnn = ProfileBranch(settings) if "cnn" in used else None
        self.lstm = PacketBranch(settings) if "lstm" in used else None
        self.head = head(sum(each.width for each in (self.dnn, self.cnn, self.lstm) if each), settings)

    def forward(self, scaled: Tensor, entropy: Tensor) -> Tensor:
        features, *shapes = scaled.split(self.parts, dim=1)
        outputs = [
            self._where_present(branch, shape)
            for branch, shape in zip((self.cnn, self.lstm), shapes, strict=True)
            if branch
        ]
        if self.dnn:
            outputs.insert(0, self.dnn(features, self.encoding(features), entropy))
        return self.head(torch.cat(self._dropped(outputs) if self.training else outputs, dim=1))

    def _where_present(self, branch: ProfileBranch | PacketBranch, shape: Tensor) -> Tensor:
        present = shape.amax(dim=1) > 0
        if not self.training:
            return branch(shape) * present.unsqueeze(1)
        # The same, without the work for a table's rows.
        output, (rows,) = shape.new_zeros(len(shape), branch.width), torch.where(present.cpu())
        return output.index_put((rows,), branch(shape[rows])) if len(rows) else output

    def _dropped(self, outputs: list[Tensor]) -> list[Tensor]:
        """Row by row, since rows differ in the branches that they have. None loses all of its own."""
        present = torch.stack([output.detach().any(dim=1) for output in outputs], dim=1)
        kept = present & (torch.rand_like(present, dtype=torch.float32) >= self.branch_dropout)
        kept |= ~kept.any(dim=1, keepdim=True)
        return [output * kept[:, [number]] for number, output in enumerate(outputs)]
