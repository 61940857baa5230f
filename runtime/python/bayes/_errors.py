from ._core import Diagnostic


class Error(Exception):
    """A fault in a script or its data. It prints as it does on the command line."""

    __module__ = "bayes"

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


class ScriptWarning(UserWarning):
    """The script ran, but may not mean what was intended."""


class AccuracyWarning(UserWarning):
    """Some number has a larger error than the tolerance allows."""
