import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields

from . import _core


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a run may do, and how hard it should work.

    tolerance: by default 1e-6 up to three dimensions of quadrature, and 1e-2 beyond.
    threads: 0 uses every core. Results do not depend on it.
    read_files, write_files: whether the script may use the files that it names.
    seconds, memory_bytes: budgets for one run.
    functions: pure, smooth functions of numbers that the script may call.
    progress: told the running line, and the share done of its present long loop.
    cancelled: asked often; returning True stops the run.
    """

    tolerance: float | None = None
    threads: int = 1
    read_files: bool = False
    write_files: bool = False
    seconds: float | None = None
    memory_bytes: int | None = None
    functions: Mapping[str, Callable[..., float]] = field(default_factory=dict)
    progress: Callable[[int, float], object] | None = None
    cancelled: Callable[[], bool] | None = None

    def __post_init__(self) -> None:
        if self.tolerance is not None and not self.tolerance > 0:
            raise ValueError(f"tolerance should be positive, not {self.tolerance}")
        if self.threads < 0:
            raise ValueError(f"threads should be 0, for every core, or more, not {self.threads}")


_SETTINGS = [setting.name for setting in fields(Options) if setting.name != "functions"]
_DEFAULTS = _core.Options()


def prepare(options: Options | None) -> _core.Run:
    return _core.Run(_DEFAULTS if options is None else _convert(options), threading.main_thread().ident or 0)


def _convert(options: Options) -> _core.Options:
    core = _core.Options()
    for name in _SETTINGS:
        if (value := getattr(options, name)) is not None:
            setattr(core, name, value)
    for name, function in options.functions.items():
        core.add_function(name, _arity(function), _taking_a_list(function))
    return core


def _arity(function: Callable[..., float]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _taking_a_list(function: Callable[..., float]) -> Callable[[list[float]], float]:
    return lambda arguments: function(*arguments)
