"""Over-the-air federated learning on software radios."""

from . import _core
from ._core import InputError, RunError
from ._link import Link
from ._options import Conditions, PowerRule
from ._run import Run, load, run

__all__ = ["Conditions", "InputError", "Link", "PowerRule", "Run", "RunError", "load", "run"]
__version__ = _core.version()
