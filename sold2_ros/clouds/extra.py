"""Imports the libraries of the optional extra `clouds`."""

import sys
from importlib import import_module
from typing import Any

PIP_COMMAND = 'pip install ".[clouds]"'
APT_COMMAND = "sudo apt install libegl1 libgl1 libusb-1.0-0"  # Open3D's wheel links to these.


def import_extra(module: str, purpose: str) -> Any:
    """Raises ValueError with the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ValueError(
            f"{purpose} needs {module}: run `{sys.executable} -m {PIP_COMMAND}` in the sold2_ros folder"
        ) from error
    except ImportError as error:
        raise ValueError(f"{purpose} needs {module}, which cannot load ({error}): run `{APT_COMMAND}`") from error
