"""One module for each family of models. To measure something new, add a row to its table.

A family has `WORKLOADS`, and `FIRST_CALLS`: rows of the module, the model, the shape of its input
and a note. The tests run its contests on `TRIAL`, if it has one.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

NAMES = [module.name for module in iter_modules(__path__)]


def load(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
