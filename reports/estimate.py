"""What every statistic returns."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, or the reason why it is undefined."""

    value: float | None
    interval: tuple[float, float] | None = None
    # Why there is no value, or why the value has no interval.
    note: str | None = None
    standard_error: float | None = None
    # For a difference: two-sided, against none.
    p: float | None = None

    @classmethod
    def undefined(cls, reason: str) -> Self:
        return cls(None, None, reason)

    def between(self, low: float, high: float) -> Self:
        """With its interval cut to what the figure can be."""
        if self.value is None or self.interval is None:
            return self
        return replace(
            self, interval=(max(self.interval[0], min(low, self.value)), min(self.interval[1], max(high, self.value)))
        )

    def columns(self, name: str) -> dict[str, float | list[float] | None]:
        """As tables and JSON show it: NAME and NAME_ci."""
        return {name: self.value, f"{name}_ci": list(self.interval) if self.interval else None}


def columns_of(figures: dict[str, Estimate]) -> dict[str, float | list[float] | None]:
    return {key: cell for name, figure in figures.items() for key, cell in figure.columns(name).items()}
