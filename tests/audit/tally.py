"""Counts verdicts, and holds the counts to the project's promise."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass

from judge import Verdict

LEAST_WITHIN = 0.999
MOST_REFUSED = 0.01
HEADINGS = [
    "models",
    "answers",
    "within the error",
    "1 to 10 times",
    "over 10 times",
    "refused",
    "out of time",
    "short",
]


@dataclass(frozen=True)
class Tally:
    models: int
    answers: int
    within: int
    beyond: int
    far_beyond: int
    refused: int
    out_of_time: int
    short: int

    @classmethod
    def of(cls, verdicts: Sequence[Verdict]) -> "Tally":
        ratios = [ratio for verdict in verdicts for ratio in verdict.ratios]
        within, near = (sum(ratio <= limit for ratio in ratios) for limit in (1, 10))
        faults = (sum(getattr(v, fault) for v in verdicts) for fault in ("refused", "out_of_time", "short"))
        return cls(len(verdicts), len(ratios), within, near - within, len(ratios) - near, *faults)

    def broken_promises(self) -> Iterator[str]:
        if self.far_beyond:
            yield f"{self.far_beyond} answers are off by more than 10 times their claimed error"
        if self.within < LEAST_WITHIN * self.answers:
            yield f"only {self.within / self.answers:.3%} of answers are within their claimed error"
        if (unanswered := self.refused + self.out_of_time) > MOST_REFUSED * self.models:
            yield f"{unanswered / self.models:.2%} of models are refused or run out of time"
        if self.short:
            yield f"{self.short} models do not meet their tolerance"


def table(verdicts: Sequence[Verdict], heading: str, group: Callable[[Verdict], str]) -> str:
    """In Markdown, with a row for each group."""
    groups = {name: [v for v in verdicts if group(v) == name] for name in sorted(set(map(group, verdicts)))}
    rows = [[heading, *HEADINGS], ["---", *["---:"] * len(HEADINGS)]]
    for name, members in {**groups, "all": verdicts}.items():
        rows.append([name.replace("_", " "), *(f"{count:,}" for count in astuple(Tally.of(members)))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
