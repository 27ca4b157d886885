"""The record of a run's progress, and its wording."""

from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Real
from typing import Any

STATUS_FILE = "status.json"


@dataclass
class StageStatus:
    name: str
    total: float
    unit: str
    done: float = 0
    seconds: float = 0
    seconds_left: float | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def describe(self) -> str:
        parts = [f"{self.name}: {self.done:,.0f}/{self.total:,.0f} {self.unit} in {duration(self.seconds)}"]
        parts += [f"{name} {_figure(value)}" for name, value in self.details.items()]
        if self.seconds_left is not None:
            parts.append(f"about {duration(self.seconds_left)} left")
        return ", ".join(parts)


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(min(seconds, 1e9))))


def _figure(value: Any) -> str:
    if not isinstance(value, Real):
        return str(value)
    return f"{value:,.0f}" if abs(float(value)) >= 100 else f"{value:.3g}"
