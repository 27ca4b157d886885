"""`pmeos fit-relation`."""

from pathlib import Path
from typing import Annotated

import typer

from pmeos_mpi.cli.output import OutFile, Replace, print_or_write


def fit_relation(
    table: Annotated[
        Path, typer.Argument(help="Merger simulations: eos, mchirp_msun, fpeak_khz, R1.2_km ...")
    ],
    out: OutFile = None,
    catalogue: Annotated[
        str | None,
        typer.Option(help="Take the rows of this catalogue, or 'all'. Default: CFC/SPH, if it is there."),
    ] = None,
    overwrite: Replace = False,
) -> None:
    """Fit the relation between f_peak, chirp mass and radius (Eq. 5), and size its errors."""
    import numpy as np

    from pmeos_mpi.formats.relation import read_simulations, relation_json
    from pmeos_mpi.physics import relation

    simulations, rows = read_simulations(table, catalogue)
    fitted = relation.fit_relation(simulations)
    print_or_write(relation_json(fitted, f"{table.name}: {rows}"), out, overwrite, table)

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
