"""Filling a template to give report.html. Everything that goes into it is escaped."""

import math
from pathlib import Path
from typing import Any

from pmeos_mpi.runtime.atomic import atomic_path

REPORT_FILE = "report.html"
MISSING = "–"


def number(value: float | None, form: str = ".2f") -> str:
    return MISSING if value is None or math.isnan(value) else format(value, form).replace("-", "−")


def rounded(value: float) -> str:
    """To two digits, without an exponent."""
    return number(float(f"{value:.2g}"), ",.10g")


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return MISSING
    return "under 0.1 %" if 0 < share < 0.001 else f"{100 * share:.{1 if 0 < share < 0.01 else 0}f} %"


def decimals(width: float, least: int = 2) -> int:
    """Enough to show two digits of an interval's width."""
    return min(max(least, 1 - math.floor(math.log10(width))), 6) if width > 0 else least


def interval(points: list[float], least: int = 2) -> str:
    low, median, high = (f"{point:.{decimals(points[2] - points[0], least)}f}" for point in points)
    return f"{median} [{low}, {high}]"


def write_page(template: str, folder: Path, **values: Any) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("pmeos_mpi.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number, "rounded": rounded, "percent": percent, "interval": interval}
    text = pages.get_template(template).render(folder=folder, **values)
    with atomic_path(folder / REPORT_FILE) as temporary:
        temporary.write_text(text, encoding="utf-8")
