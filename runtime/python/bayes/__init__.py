"""Exact and deterministic answers for small Bayesian models.

>>> result = run("input k; theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = k; report", k=7)
>>> round(result[0]["theta"].lower, 6)
0.385738
"""

from . import _core
from ._core import Diagnostic, Figure, Number, Quantity, Severity
from ._errors import AccuracyWarning, Error, ScriptWarning
from ._inputs import Formula
from ._options import Options
from ._results import Report, Result, Row
from ._running import Script, Session, run

__version__ = _core.version
__all__ = [
    "AccuracyWarning",
    "Diagnostic",
    "Error",
    "Figure",
    "Formula",
    "Number",
    "Options",
    "Quantity",
    "Report",
    "Result",
    "Row",
    "Script",
    "ScriptWarning",
    "Session",
    "Severity",
    "run",
]
