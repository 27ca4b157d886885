"""`pmeos eos`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from pmeos_mpi.errors import InputError


def eos(
    spec: Annotated[
        str,
        typer.Argument(
            metavar="NAME_OR_TABLE",
            help="SFHx, SLy4, DD2; log_p1,gamma1,gamma2,gamma3; or a CompOSE, RNS, LORENE, LAL or CSV table.",
        ),
    ],
    fit: Annotated[bool, typer.Option("--fit", help="Fit the four polytrope parameters to it.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw it in a PDF, PNG or SVG file.")
    ] = None,
) -> None:
    """Show the stars of one equation of state."""
    if plot and plot.suffix.lower() not in (".pdf", ".png", ".svg"):
        raise InputError(f"--plot {plot}: the name must end in .pdf, .png or .svg")
    from pmeos_mpi.formats.eos import Eos, resolve_eos
    from pmeos_mpi.physics.polytrope import PARAMETERS

    shown = [given := resolve_eos(spec)]
    summary = {"name": given.name, **_stars(given)}
    summary |= {"notes": list(given.table.notes if given.table else ()), "warnings": list(given.warnings)}
    if given.parameters:
        summary["parameters"] = dict(zip(PARAMETERS, given.parameters, strict=True))
    if fit:
        from pmeos_mpi.physics.eos_fit import fit_polytrope

        try:
            best = fit_polytrope(given.rows())
        except InputError as error:
            raise InputError(f"{spec}: {error}") from None
        shown.append(Eos("Fitted polytrope", best.parameters))
        summary["fit"] = dict(zip(PARAMETERS, best.parameters, strict=True))
        summary |= {"fit_residual": best.residual, "fit_stars": _stars(shown[-1])}
    print(json.dumps(summary, indent=2) if as_json else _text(summary))
    if plot:
        from pmeos_mpi.report.eos_figure import save_eos_figure

        save_eos_figure(shown, plot)


def _stars(eos: Any) -> dict[str, Any]:
    from pmeos_mpi.physics.relation import MASSES

    def number(value: float) -> float | None:  # JSON has no NaN
        return float(value) if math.isfinite(value) else None

    stars, masses = eos.stars(), list(map(str, MASSES))
    return {
        "max_mass": number(stars.max_mass[0]),
        "max_sound_speed": number(stars.max_sound_speed[0]),
        "radius_km": dict(zip(masses, map(number, stars.radius_km[0]), strict=True)),
        "tidal_deformability": dict(zip(masses, map(number, stars.tidal_deformability[0]), strict=True)),
    }


def _text(summary: dict[str, Any]) -> str:
    lines = _block(summary["name"], summary.get("parameters", {}), summary)
    lines += [f"  {note}" for note in summary["notes"]]
    if "fit" in summary:
        title = f"Fitted polytrope, rms residual {summary['fit_residual']:.2g} in ln ε"
        lines += ["", *_block(title, summary["fit"], summary["fit_stars"])]
    return "\n".join(lines)


def _block(title: str, parameters: dict[str, float], stars: dict[str, Any]) -> list[str]:
    def row(label: str, values: Any, form: str) -> str:
        return f"  {label:<20}" + "".join(f"{'-' if v is None else format(v, form):>10}" for v in values)

    lines = [title]
    if parameters:
        lines.append("  " + ", ".join(f"{name} = {value:.4f}" for name, value in parameters.items()))
    return [
        *lines,
        row("mass (M☉)", stars["radius_km"], ""),
        row("radius (km)", stars["radius_km"].values(), ".3f"),
        row("tidal deformability", stars["tidal_deformability"].values(), ".1f"),
        row("maximum mass (M☉)", [stars["max_mass"]], ".3f"),
        row("top sound speed (c)", [stars["max_sound_speed"]], ".3f"),
    ]
