"""Python's values in the few forms that the core takes. NumPy and pandas are known by their manners."""

import math
import os
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

from . import _core

_LARGEST_EXACT_INTEGER = 2**53
_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")


@dataclass(frozen=True)
class Formula:
    """An input written in the language, such as Formula("Beta(2, 2)")."""

    source: str


def convert(inputs: Mapping[str, object]) -> dict[str, object]:
    return {name: _input(name, value) for name, value in inputs.items()}


def _input(name: str, value: Any) -> object:
    if isinstance(value, (bool, str)):
        return value
    if isinstance(value, (int, float, Real, Decimal)):
        return float(value)
    if type(value).__name__ in _MISSING_TYPES:
        return math.nan
    if getattr(value, "ndim", None) == 0:
        return _input(name, value.item())
    if isinstance(value, Formula):
        return _core.Formula(value.source)
    if isinstance(value, os.PathLike):
        return _core.TableFile(os.fsencode(value))
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        names = list(getattr(value, "columns", value))
        return {str(column): _column(f"column {column!r} of {name}", value[column]) for column in names}
    return _column(name, value)


def _column(name: str, values: Any) -> object:
    flat = isinstance(values, Iterable) and getattr(values, "ndim", 1) == 1
    if not flat or isinstance(values, str | bytes | set | frozenset | Mapping):
        raise TypeError(f"{name} should be a one-dimensional sequence, not this {type(values).__name__}")
    if getattr(getattr(values, "dtype", None), "kind", None) in ("f", "i", "u"):
        numbers = _doubles(values)
        if values.dtype.kind == "f" or not (abs(numbers) >= _LARGEST_EXACT_INTEGER).any():
            return numbers
    return _cells(name, values)


def _doubles(values: Any) -> Any:
    if hasattr(values, "isna"):
        values = values.to_numpy(dtype="float64", na_value=math.nan)
    elif hasattr(values, "to_numpy"):
        values = values.to_numpy()
    values = values.astype("float64", order="C", copy=False)
    return values.filled(math.nan) if hasattr(values, "filled") else values


def _cells(name: str, values: Iterable[Any]) -> object:
    cells = [None if _is_missing(cell) else _plain(cell) for cell in values]
    if any(isinstance(cell, Iterable) and not isinstance(cell, str) for cell in cells):
        raise TypeError(f"{name} should hold numbers, booleans or labels, not sequences")
    if cells and all(isinstance(cell, bool) for cell in cells):
        return cells
    if all(cell is None or _is_exact_number(cell) for cell in cells):
        return array("d", [math.nan if cell is None else float(cell) for cell in cells])
    return ["" if cell is None else str(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    return cell.item() if getattr(cell, "ndim", None) == 0 and cell.dtype.kind in "biuf" else cell


def _is_missing(cell: Any) -> bool:
    return type(cell).__name__ in _MISSING_TYPES or (not isinstance(cell, Iterable) and bool(cell != cell))


def _is_exact_number(cell: object) -> bool:
    """An identifier too long for a double is a label."""
    return float(cell) == cell if isinstance(cell, int) else isinstance(cell, float | Real | Decimal)
