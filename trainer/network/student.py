"""A small network that imitates the hybrid."""

from typing import cast

from torch import Tensor, nn

from redshank_core.vocabulary import CATEGORIES


class Student(nn.Module):
    """Scaled features to logits. It does not read the entropy window."""

    def __init__(self, features: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in zip((features, *widths), widths, strict=False):
            layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(widths[-1], len(CATEGORIES)))

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features)

    def folded(self) -> nn.Sequential:
        """The same function for inference, with each normalisation folded into the layer before it."""
        layers: list[nn.Module] = []
        for layer in self.eval().layers:
            if isinstance(layer, nn.BatchNorm1d):
                layers[-1] = nn.utils.fuse_linear_bn_eval(cast(nn.Linear, layers[-1]), layer)
            else:
                layers.append(layer)
        return nn.Sequential(*layers)
