from collections.abc import Callable
from enum import Enum

version: str

class Severity(Enum):
    ERROR = 0
    WARNING = 1

class Diagnostic:
    severity: Severity
    message: str
    help: str
    file: str
    line: int
    column: int
    source_line: str
    span_begin: int
    span_end: int
    interrupted: bool

class Number:
    value: float
    error: float
    accurate: bool
    def __float__(self) -> float: ...

class Row:
    name: str
    cells: list[Number | str | bool | None]

class Report:
    kind: str
    line: int
    method: str
    title: str
    columns: list[str]
    rows: list[Row]
    notes: list[str]
    def accurate(self) -> bool: ...
    def to_text(self) -> str: ...
    def to_html(self) -> str: ...

class Shape(Enum):
    CURVE = 0
    BARS = 1
    POINTS = 2

class Role(Enum):
    MAIN = 0
    REFERENCE = 1
    DATA = 2

class Interval:
    lower: float
    upper: float

class Series:
    label: str
    shape: Shape
    role: Role
    x: list[float]
    y: list[float]
    bar_width: float
    shaded: list[Interval]
    shaded_label: str

class ForestRow:
    name: str
    median: float
    inner: Interval
    outer: Interval

class Grid:
    x: list[float]
    y: list[float]
    density: list[float]

class Figure:
    line: int
    title: str
    x_label: str
    y_label: str
    categories: list[str]
    series: list[Series]
    forest: list[ForestRow]
    grid: Grid | None
    notes: list[str]
    file: str
    def to_svg(self) -> str: ...

class Result:
    outputs: list[Report | Figure]
    diagnostics: list[Diagnostic]
    group: str | None
    def ok(self) -> bool: ...
    def accurate(self) -> bool: ...
    def to_html(self) -> str: ...
    def to_json(self) -> str: ...
    def to_csv(self) -> str: ...

class Options:
    def add_function(self, name: str, arity: int, body: Callable[[list[float]], float], /) -> None: ...

class Run:
    def __init__(self, options: Options, main_thread: int, /) -> None: ...

class Formula:
    def __init__(self, source: str, /) -> None: ...

class TableFile:
    def __init__(self, path: bytes, /) -> None: ...

class Script:
    def __init__(self, source: str, name: str, directory: str, /) -> None: ...
    @staticmethod
    def load(path: bytes, /) -> Script: ...
    def source(self) -> str: ...
    def name(self) -> str: ...
    def directory(self) -> str: ...
    def diagnostics(self) -> list[Diagnostic]: ...
    def formatted(self) -> str: ...
    def run(self, inputs: dict[str, object], run: Run, /) -> Result: ...
    def check(self, inputs: dict[str, object], run: Run, /) -> list[Diagnostic]: ...
    def run_by(self, column: str, inputs: dict[str, object], run: Run, /) -> list[Result]: ...

class Quantity:
    def pdf(self, x: float) -> Number: ...
    def cdf(self, x: float) -> Number: ...
    def quantile(self, p: float) -> Number: ...
    def mean(self) -> Number: ...
    def sd(self) -> Number: ...

class Session:
    def __init__(self, run: Run, interactive: bool, /) -> None: ...
    def run(self, source: str | Script, inputs: dict[str, object], /) -> Result: ...
    def quantity(self, expression: str, /) -> Quantity: ...
    def names(self) -> list[str]: ...
    def source(self) -> str: ...
