"""`pmeos fit-relation`."""

from pathlib import Path
from typing import Annotated

import typer


def fit_relation(
    table: Annotated[
        Path, typer.Argument(help="Merger simulations: eos, mchirp_msun, fpeak_khz, R1.2_km ...")
    ],
    out: Annotated[Path | None, typer.Option(help="Write the fit here instead of printing it.")] = None,
    catalogue: Annotated[
        str | None,
        typer.Option(help="Take the rows of this catalogue, or 'all'. Default: CFC/SPH, if it is there."),
    ] = None,
) -> None:
    """Fit the relation between f_peak, chirp mass and radius (Eq. 5), and size its errors."""
    import numpy as np

    from pmeos_mpi.errors import InputError
    from pmeos_mpi.formats.relation import read_simulations, relation_json
    from pmeos_mpi.physics import relation
    from pmeos_mpi.runtime.atomic import atomic_path

    if out and out.resolve() == table.resolve():
        raise InputError(f"{out}: --out would overwrite the table")
    simulations, rows = read_simulations(table, catalogue)
    fitted = relation.fit_relation(simulations)
    text = relation_json(fitted, f"{table.name}: {rows}")
    if out is None:
        typer.echo(text, nl=False)
    else:
        with atomic_path(out) as temporary:
            temporary.write_text(text, encoding="utf-8")

    prediction = fitted.prediction
    assert prediction is not None
    lines = [f"Fitted {rows}.", "Root-mean-square error for an EoS left out of the fit:"]
    mix = " + ".join(
        f"{w:.2f} R{mass}" for w, mass in zip(prediction.weights, relation.MASSES, strict=True) if w
    )
    names = [*(f"R{mass}" for mass in relation.MASSES), f"calibrated, from {mix}"]
    for name, weights in zip(names, [*np.eye(4), prediction.weights], strict=True):
        lines.append(
            f"  {np.sqrt(np.mean(relation.leave_one_out(simulations, weights)[0] ** 2)):4.0f} Hz  {name}"
        )
    from_fit = np.sqrt(np.diag(prediction.fit.curves(12.0)[1]))
    for name, sizes in (
        ("coefficients, at 12 km", from_fit),
        ("an EoS's own offset", prediction.offset_sizes),
    ):
        lines.append(
            "Shared by all events, from {}: {:.0f} Hz, {:.0f} Hz/M☉, {:.0f} Hz/M☉²".format(name, *sizes)
        )
    lines.append(f"Scatter of each event: {prediction.scatter_hz:.0f} Hz")
    typer.echo("\n".join(lines), err=True)
