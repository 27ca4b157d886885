"""What each column of a catalogue means, and what its cells may hold."""

from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from pmeos_mpi.arrays import Arrays, Booleans, Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import matching_files, resolve_path
from pmeos_mpi.formats.layout import column_key
from pmeos_mpi.formats.rows import FILE_COLUMNS
from pmeos_mpi.formats.samples import sample_files
from pmeos_mpi.formats.tables import BLANKS, MAX_LISTED, TEXT, Table, as_utf8
from pmeos_mpi.inference.measurements import CHIRP_MASS_RANGE, chirp_mass_error
from pmeos_mpi.physics.cosmology import MAX_REDSHIFT, luminosity_distance_mpc, redshift_at

MAX_NAME_LENGTH = 200
REDSHIFT_COLUMNS = ("redshift", "redshift_error", "luminosity_distance", "luminosity_distance_error")
COLUMNS = (
    *("name", "chirp_mass_source", "chirp_mass", "chirp_mass_error", "snr"),
    *("log_bayes_factor", "inspiral_label", *FILE_COLUMNS, *REDSHIFT_COLUMNS),
)


class Interpreter:
    """Reads the chosen rows of a table, going on past every problem so as to list them all."""

    def __init__(self, table: Table, chosen: Booleans) -> None:
        self.table, self.chosen = table, chosen
        self.problems: list[str] = []
        self.bad = np.zeros(len(table), bool)
        self._filled: dict[str, Booleans] = {}

    def names(self) -> NDArray[np.bytes_]:
        names = self.table.text("name") if "name" in self.table else np.full(len(self.table), "", TEXT)
        self._filled["name"] = names != ""
        self._require(self.chosen, "name")
        long = np.strings.str_len(names) > MAX_NAME_LENGTH
        self._refuse(long, "name", f"is over the limit of {MAX_NAME_LENGTH} characters")
        encoded = as_utf8(np.where(long, "", names))
        rows = np.flatnonzero(self.chosen & (encoded != b""))
        _, first, inverse = np.unique(encoded[rows], return_index=True, return_inverse=True)
        original = rows[first[inverse]]
        repeats = np.flatnonzero(original != rows)
        self.bad[rows[repeats]] = True
        for row, earlier in zip(rows[repeats[:MAX_LISTED]], original[repeats], strict=False):
            where = self.table.place(earlier).rpartition(", ")[2]
            self.problems += self.table.error(
                row, f"duplicate name {names[row]!r}, first used in {where}"
            ).args
        if len(repeats) > MAX_LISTED:
            self.problems.append(f"{self.table.path}: and {len(repeats) - MAX_LISTED:,} more duplicate names")
        return encoded

    def files(self, has_array: bool) -> Arrays:
        """The columns of text, once every file that they name is known to exist."""
        text = {}
        for column in (*FILE_COLUMNS, "inspiral_label"):
            self._filled[column] = np.zeros(len(self.table), bool)
            if column in self.table:
                cells = self.table.text(column)
                blank = np.isin(np.strings.lower(cells), np.array([*BLANKS, "nan"], TEXT))
                text[column], self._filled[column] = np.where(blank, "", cells), ~blank
        for column in FILE_COLUMNS:
            missing = 0
            for row in np.flatnonzero(self.chosen & self._filled[column]).tolist():
                try:
                    path = resolve_path(text[column][row], self.table.path.parent)
                    if column == "fpeak_samples":
                        sample_files(path)
                    elif matching_files(path) != [path]:
                        raise InputError(f"{path}: must name one file, not a pattern")
                except InputError as error:
                    self.bad[row], missing = True, missing + 1
                    self.problems.append(f"{self.table.place(row)}, column {column}: {error}")
                if missing == MAX_LISTED:
                    raise InputError(
                        *self.problems, f"{self.table.path}: stopped after {missing:,} missing files"
                    )
        samples, curve = self._filled["fpeak_samples"], self._filled["fpeak_likelihood"]
        if not has_array:
            self._require(self.chosen, "fpeak_samples", "fpeak_likelihood")
        self._refuse(samples & has_array, "fpeak_samples", "is given as well as a 2-D dataset; keep one")
        self._refuse(
            curve & (samples | has_array), "fpeak_likelihood", "is a second f_peak measurement; keep one"
        )
        return text

    def numbers(self, use_redshift: bool) -> Arrays:
        """The fields of Measurements that have one number an event. Call `files` first."""
        stated = ~self._filled["inspiral_samples"]
        zeros = np.zeros(len(self.table))
        redshift, redshift_error, distance_error = self._redshifts(stated) if use_redshift else (zeros,) * 3
        source, detector = self._number("chirp_mass_source"), self._number("chirp_mass")
        error, snr = self._number("chirp_mass_error"), self._number("snr")
        self._require(stated, "chirp_mass_source", "chirp_mass")
        self._require(stated, "chirp_mass_error", "snr")
        in_detector = stated & np.isnan(source)
        mass = np.where(stated, np.where(in_detector, detector, source), np.nan)
        low, high = CHIRP_MASS_RANGE
        at_source = mass / np.where(in_detector & (redshift >= 0), 1 + redshift, 1)
        outside = (at_source < low) | (at_source > high)
        cause = f"puts the source-frame chirp mass outside {low} to {high} M☉"
        self._refuse(outside & ~in_detector, "chirp_mass_source", cause)
        self._refuse(outside & in_detector & (redshift >= 0), "chirp_mass", cause)
        either = "could be the width of chirp_mass_source or of chirp_mass; fill only one of those"
        self._refuse(stated & np.isfinite(source + detector + error), "chirp_mass_error", either)
        self._refuse(stated & (error < 0), "chirp_mass_error", "is negative")
        self._refuse(~outside & (error >= mass), "chirp_mass_error", "is not less than the chirp mass")
        self._refuse(stated & np.isnan(error) & (snr <= 0), "snr", "is not positive")
        self._look_for_slips("log_bayes_factor", *["redshift_error"] * use_redshift)
        return {
            "chirp_mass": mass,
            "chirp_mass_error": np.where(
                stated & np.isfinite(error), error, chirp_mass_error(mass, np.where(snr > 0, snr, np.nan))
            ),
            "detector_frame": in_detector & use_redshift,
            "redshift": redshift,
            "redshift_error": redshift_error,
            "distance_fractional_error": distance_error,
            "log_bayes_factor": self._number("log_bayes_factor"),
        }

    def _redshifts(self, stated: Booleans) -> tuple[Floats, Floats, Floats]:
        redshift, error, distance, distance_error = map(self._number, REDSHIFT_COLUMNS)
        self._require(stated, "redshift", "luminosity_distance", hint='; or set redshift = "none" in the job')
        self._refuse(
            (redshift < 0) | (redshift > MAX_REDSHIFT), "redshift", f"is outside 0 to {MAX_REDSHIFT:g}"
        )
        self._refuse(error < 0, "redshift_error", "is negative")
        self._refuse((error > 0) & ~self._filled["redshift"], "redshift_error", "is given without a redshift")
        by_distance = stated & self.chosen & ~self._filled["redshift"] & np.isfinite(distance)
        fractional_error = np.zeros(len(distance))
        if by_distance.any():
            farthest = luminosity_distance_mpc(MAX_REDSHIFT)
            possible = by_distance & (distance > 0) & (distance < farthest)
            self._refuse(
                by_distance & ~possible, "luminosity_distance", f"is outside 0 to {farthest:.0f} Mpc"
            )
            self._require(by_distance, "luminosity_distance_error", hint="; a distance needs one, 0 if exact")
            self._refuse(by_distance & (distance_error < 0), "luminosity_distance_error", "is negative")
            redshift[possible] = redshift_at(distance[possible])
            fractional_error[possible] = distance_error[possible] / distance[possible]
        return redshift, np.nan_to_num(error), fractional_error

    def _number(self, column: str) -> Floats:
        """NaN where the cell is empty or has been refused."""
        if column not in self.table:
            self._filled[column] = np.zeros(len(self.table), bool)
            return np.full(len(self.table), np.nan)
        values, unreadable = self.table.parse(column)
        unreadable |= np.isinf(values)
        self._filled[column] = unreadable | np.isfinite(values)
        self.problems += self.table.not_numbers(unreadable & self.chosen, column)
        self.bad |= unreadable
        return np.where(np.isfinite(values), values, np.nan)

    def _refuse(self, rows: Booleans, column: str, cause: str) -> None:
        self.problems += self.table.problems(rows & self.chosen, column, cause)
        self.bad |= rows

    def _require(self, rows: Booleans, *columns: str, hint: str = "") -> None:
        """Each of these rows must fill one of these columns."""
        lacking = rows & self.chosen & ~np.any([self._filled[column] for column in columns], axis=0)
        if present := [column for column in columns if column in self.table]:
            self._refuse(lacking, present[0], f"leaves the event with no {' or '.join(columns)}{hint}")
        elif lacking.any():
            self.problems.append(f"{self.table.missing(*columns, apart_from=COLUMNS)}{hint}")
            self.bad |= lacking

    def _look_for_slips(self, *optional: str) -> None:
        """A misspelt optional column would be kept as just another, and its meaning lost unseen."""
        keys = {column_key(name): name for name in self.table.columns}
        for column in optional:
            if column not in keys and (near := get_close_matches(column, keys, 1, 0.88)):
                self.problems.append(
                    f"{self.table.path}: column {keys[near[0]]!r} looks like {column!r}; "
                    "give it that name, or one less alike"
                )
