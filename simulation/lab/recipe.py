"""A recipe is a function of a `Lab`. Its name is the case's, and its docstring the case's note."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Literal

from simulation.lab.network import Lab

ORDINARY = "ordinary"
Steps = Callable[[Lab], None]
Attacker = Literal["stranger", "intruder"]


@dataclass(frozen=True)
class Recipe:
    steps: Steps
    family: str
    attacker: Attacker | None

    @property
    def name(self) -> str:
        return self.steps.__name__.replace("_", "-")

    @property
    def file(self) -> str:
        return f"{self.family}/{self.name}.pcap.gz"

    def row(self, lab: Lab) -> dict[str, str]:
        return {
            "case": self.file,
            "family": self.family,
            "home_net": lab.home_net,
            "attacker_ip": getattr(lab, self.attacker).ip if self.attacker else "",
            "victim_ip": lab.device.ip if self.attacker else "",
            "labels": "model-labelled",
            "note": " ".join((self.steps.__doc__ or "").split()).removesuffix("."),
        }


def attack(family: str, by: Attacker = "stranger") -> Callable[[Steps], Recipe]:
    return lambda steps: Recipe(steps, family, by)


def harmless(family: str) -> Callable[[Steps], Recipe]:
    return lambda steps: Recipe(steps, family, None)


def ordinary(steps: Steps) -> Recipe:
    return Recipe(steps, ORDINARY, None)


def recipes_of(modules: Iterable[ModuleType]) -> dict[str, Recipe]:
    found: dict[str, Recipe] = {}
    for module in modules:
        for each in vars(module).values():
            if isinstance(each, Recipe) and found.setdefault(each.name, each) is not each:
                raise ValueError(f"two recipes are called {each.name}")
    return found
