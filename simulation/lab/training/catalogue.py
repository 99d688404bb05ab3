"""Finds the training recipes. A module names in `PACKAGES` the Debian packages that only it needs."""

import importlib
import pkgutil
from types import ModuleType

from simulation.lab import training


def recipe_modules() -> list[ModuleType]:
    found = pkgutil.walk_packages(training.__path__, f"{training.__name__}.")
    packages = (f"{training.__name__}.attacks", f"{training.__name__}.harmless")
    return [importlib.import_module(each.name) for each in found if each.name.startswith(packages)]
