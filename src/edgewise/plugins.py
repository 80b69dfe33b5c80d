"""A user's own code, named as "module:name"."""

import importlib
import sys
from pathlib import Path
from typing import Any

from edgewise.errors import InputError


def imported(kind: str, name: str) -> Any:
    """As with `python -m`, the module may lie in the current folder."""
    module, _, attribute = name.rpartition(":")
    sys.path.insert(0, here := str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module.removesuffix(".py")), attribute)
    except Exception as error:
        raise InputError(
            f'the {kind} "{name}" cannot be loaded: {type(error).__name__}: {error}. '
            "Name a module that is installed or in this folder, and a name in it."
        ) from error
    finally:
        sys.path.remove(here)
