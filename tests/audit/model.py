"""A generated model, and the script that states it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

# Longer columns go in a table beside the script.
LONGEST_LITERAL = 300


class Number(NamedTuple):
    value: float
    error: float


# By the row's name and the column.
Answers = dict[tuple[str, str], Number]


@dataclass(frozen=True)
class Model:
    priors: Sequence[str]
    # What lies between the priors and the data: group effects, links and the likelihood.
    body: Sequence[str]
    observations: Sequence[str]
    columns: Mapping[str, np.ndarray]
    # Each is summarised.
    targets: Sequence[str]
    # Each is a probability, or an expected loss of about that size.
    questions: Sequence[str] = ()
    # What the language promises for a core of this size.
    tolerance: float = 1e-6
    # Targets whose mean and sd are known to exist, which two routes could both deny.
    finite: Sequence[str] = ()
    flags: Sequence[str] = ()

    def but(self, **changes) -> "Model":
        return replace(self, **changes)

    def save(self, script: Path) -> None:
        table = {name: column for name, column in self.columns.items() if len(column) > LONGEST_LITERAL}
        lines = [f"#: {' '.join(self.flags)}"] if self.flags else []
        if table:
            rows = (
                ",".join(map(repr, row)) for row in zip(*(c.tolist() for c in table.values()), strict=True)
            )
            script.with_suffix(".csv").write_text("\n".join([",".join(table), *rows, ""]))
            lines.append(f'data d = "{script.stem}.csv"')
        for name, column in self.columns.items():
            lines.append(f"let {name} = d.{name}" if name in table else f"let {name} = {column.tolist()}")
        lines += [
            *self.priors,
            *self.body,
            *self.observations,
            f"report summary of {', '.join(self.targets)}",
        ]
        lines += [f"report {question}" for question in self.questions]
        script.write_text("\n".join([*lines, "report evidence", ""]))


@dataclass(frozen=True)
class Case:
    """A model, and by the name of each route, another script or a computation with the same answers."""

    model: Model
    routes: Mapping[str, Model | Callable[[], Answers]] = field(default_factory=dict)


def tighter(model: Model) -> Model:
    return model.but(flags=["--tolerance", "1e-9" if model.tolerance <= 1e-6 else "1e-3"])


def in_two_batches(model: Model, name: str = "y", column: str = "Y") -> Model:
    """Sees half of the replicates, asks a question, and then sees the rest."""
    count = len(model.columns[column])
    half = count // 2
    return model.but(
        observations=[
            f"observe {name} = {column}[1..{half}]",
            f"let interim = Median({model.targets[0]})",
            f"observe more {name} = {column}[{half + 1}..{count}]",
        ]
    )
