from collections.abc import Iterator
from typing import Any

from . import _core


class Row:
    """One row of a report. Its cells are attributes: row.mean, or row["mean"]."""

    def __init__(self, columns: list[str], core: _core.Row) -> None:
        self.name = core.name
        self._cells = dict(zip(columns, core.cells, strict=True))

    def __getitem__(self, column: str) -> Any:
        cell = self._cells[column]
        return cell.value if isinstance(cell, _core.Number) else cell

    def __getattr__(self, column: str) -> Any:
        if column not in self.__dict__.get("_cells", ()):
            raise AttributeError(f"the report has no column {column!r}")
        return self[column]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._cells]

    @property
    def error(self) -> dict[str, float]:
        """A bound on the absolute error of each number."""
        return {name: cell.error for name, cell in self._cells.items() if isinstance(cell, _core.Number)}

    def to_dict(self) -> dict[str, Any]:
        return {column: self[column] for column in self._cells}

    def __repr__(self) -> str:
        return f"Row({self.name!r}, {', '.join(f'{name}={cell!r}' for name, cell in self._cells.items())})"


class Report:
    """The table that one report statement gives. Rows are found by name or by position."""

    def __init__(self, core: _core.Report) -> None:
        self._core = core
        self._rows: list[Row] = []
        self._by_name: dict[str, Row] = {}

    @property
    def kind(self) -> str:
        return self._core.kind

    @property
    def line(self) -> int:
        return self._core.line

    @property
    def method(self) -> str:
        """Either "exact" or "quadrature"."""
        return self._core.method

    @property
    def columns(self) -> list[str]:
        return self._core.columns

    @property
    def notes(self) -> list[str]:
        return self._core.notes

    @property
    def rows(self) -> list[Row]:
        if not self._rows:
            columns = self._core.columns
            self._rows = [Row(columns, row) for row in self._core.rows]
        return self._rows

    def _named(self) -> dict[str, Row]:
        if not self._by_name:
            self._by_name = {row.name: row for row in reversed(self.rows)}
        return self._by_name

    def __getitem__(self, key: str | int) -> Row:
        return self._named()[key] if isinstance(key, str) else self.rows[key]

    def __contains__(self, name: str) -> bool:
        return name in self._named()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self, *, errors: bool = False) -> Any:
        """A DataFrame indexed by the rows' names. With errors, each number also has a column NAME_error."""
        import pandas

        index = pandas.Index([row.name for row in self], name="name")
        frame = pandas.DataFrame([row.to_dict() for row in self], index, self.columns)
        if not errors:
            return frame
        bounds = pandas.DataFrame([row.error for row in self], index).add_suffix("_error")
        return pandas.concat([frame, bounds], axis=1)

    def __reduce__(self) -> tuple[type["Report"], tuple[_core.Report]]:
        return Report, (self._core,)

    def __repr__(self) -> str:
        return self._core.to_text()

    def _repr_html_(self) -> str:
        return self._core.to_html()


class Result:
    """All that a run gave. It is a sequence of its reports, and its plots are in figures."""

    def __init__(self, core: _core.Result) -> None:
        self._core = core
        self._outputs = [Report(out) if isinstance(out, _core.Report) else out for out in core.outputs]
        self.reports = [output for output in self._outputs if isinstance(output, Report)]

    @property
    def figures(self) -> list[_core.Figure]:
        return [output for output in self._outputs if isinstance(output, _core.Figure)]

    @property
    def diagnostics(self) -> list[_core.Diagnostic]:
        return self._core.diagnostics

    @property
    def ok(self) -> bool:
        """False only for a failed group of Script.run_by: other failures raise Error."""
        return self._core.ok()

    @property
    def accurate(self) -> bool:
        """Whether every number met its tolerance."""
        return self._core.accurate()

    def __getitem__(self, index: int) -> Report:
        return self.reports[index]

    def __iter__(self) -> Iterator[Report]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    def to_json(self) -> str:
        return self._core.to_json()

    def to_csv(self) -> str:
        return self._core.to_csv()

    def __reduce__(self) -> tuple[type["Result"], tuple[_core.Result]]:
        return Result, (self._core,)

    def __repr__(self) -> str:
        return "\n".join(map(repr, [*self._outputs, *self.diagnostics]))

    def _repr_html_(self) -> str:
        return self._core.to_html()
