"""The table that the command prints."""

from dataclasses import dataclass

LAYOUT = "{:<52} {:>10} {:>10} {:<6} {:>7}  {:<8} {}"
HEADING = LAYOUT.format("", "measured", "against", "", "ratio", "target", "").rstrip()


@dataclass(frozen=True)
class Row:
    """The target is for the ratio, or for the value itself where it stands against nothing."""

    what: str
    unit: str
    value: float
    against: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def judged(self) -> float:
        return self.value if self.against is None else self.value / self.against

    @property
    def is_missed(self) -> bool:
        too_low = self.at_least is not None and self.judged < self.at_least
        return too_low or (self.at_most is not None and self.judged > self.at_most)

    def __str__(self) -> str:
        against, ratio = ("", "") if self.against is None else (number(self.against), number(self.judged))
        bounds = ((">=", self.at_least), ("<=", self.at_most))
        target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        verdict = "MISS" if self.is_missed else "pass" if target else ""
        return LAYOUT.format(
            self.what, number(self.value), against, self.unit, ratio, target, verdict
        ).rstrip()


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
