import os
import threading
import warnings

from . import _core
from ._errors import AccuracyWarning, Error, ScriptWarning
from ._inputs import convert
from ._options import Options, prepare
from ._results import Result


def _raise_first_error(diagnostics: list[_core.Diagnostic]) -> None:
    for diagnostic in diagnostics:
        if diagnostic.severity == _core.Severity.ERROR:
            raise Error(diagnostic)


def _checked(core: _core.Result) -> Result:
    diagnostics = core.diagnostics
    _raise_first_error(diagnostics)
    for diagnostic in diagnostics:
        warnings.warn(repr(diagnostic), ScriptWarning, stacklevel=3)
    if not core.accurate():
        warnings.warn("a number did not reach its tolerance: see its error", AccuracyWarning, stacklevel=3)
    return Result(core)


class Script:
    """Source that is parsed once, and may then run many times, in many threads or processes.

    Messages cite `name`, and the script's relative paths start from `directory`.
    """

    def __init__(self, source: str, name: str = "<script>", directory: str = "") -> None:
        self._core = _core.Script(source, name, directory)
        _raise_first_error(self._core.diagnostics())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Script":
        loaded = _core.Script.load(os.fsencode(path))
        return cls(loaded.source(), loaded.name(), loaded.directory())

    @property
    def source(self) -> str:
        return self._core.source()

    def run(self, /, options: Options | None = None, **inputs: object) -> Result:
        """The keywords supply the script's input and data statements."""
        return _checked(self._core.run(convert(inputs), prepare(options)))

    def run_by(self, column: str, /, options: Options | None = None, **inputs: object) -> dict[str, Result]:
        """A result for each group of rows of the script's table. A group that fails is not `ok`."""
        groups = {}
        for result in self._core.run_by(column, convert(inputs), prepare(options)):
            if result.group is None:
                _checked(result)
            else:
                groups[result.group] = Result(result)
        return groups

    def check(self, /, options: Options | None = None, **inputs: object) -> list[_core.Diagnostic]:
        """Every fault that can be found without integrating."""
        return self._core.check(convert(inputs), prepare(options))

    def formatted(self) -> str:
        return self._core.formatted()

    def __reduce__(self) -> tuple[type["Script"], tuple[str, str, str]]:
        return type(self), (self.source, self._core.name(), self._core.directory())


class Session:
    """Runs source a piece at a time. A statement that fails leaves the session as it was.

    An interactive session reports bare expressions, and lets a name be declared again.
    """

    def __init__(self, options: Options | None = None, *, interactive: bool = False) -> None:
        self._core = _core.Session(prepare(options), interactive)
        self._lock = threading.Lock()

    def run(self, source: str | Script, /, **inputs: object) -> Result:
        with self._lock:
            core = self._core.run(source._core if isinstance(source, Script) else source, convert(inputs))
        return _checked(core)

    def quantity(self, expression: str) -> _core.Quantity:
        """The posterior of a scalar expression, such as "b / a - 1"."""
        with self._lock:
            return self._core.quantity(expression)

    @property
    def names(self) -> list[str]:
        with self._lock:
            return self._core.names()

    @property
    def source(self) -> str:
        """A script that reproduces the session."""
        with self._lock:
            return self._core.source()


def run(source: str, /, options: Options | None = None, **inputs: object) -> Result:
    """Run source once. The keywords supply its input and data statements."""
    return _checked(_core.Script(source, "<script>", "").run(convert(inputs), prepare(options)))
