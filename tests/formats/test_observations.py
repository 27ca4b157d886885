import json

import h5py
import numpy as np
import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.observations import read_mass_radius, read_mass_tidal

RNG = np.random.default_rng(0)
MASS, RADIUS, WEIGHT = RNG.normal(1.4, 0.1, 300), RNG.normal(12, 1, 300), RNG.uniform(1, 2, 300)
M1, M2 = RNG.uniform(1.4, 1.6, 300), RNG.uniform(1.1, 1.4, 300)
TIDAL_1, TIDAL_2 = RNG.uniform(0, 900, (2, 300))
BINARY = "m1_source,m2_source,lambda1,lambda2"


@pytest.fixture
def saved(tmp_path):
    def save(header, *columns, separator=","):
        path = tmp_path / "samples.csv"
        np.savetxt(path, np.column_stack(columns), "%.17g", separator, header=header, comments="")
        return path

    return save


def changed(values, row, value):
    return np.where(np.arange(len(values)) == row, value, values)


@pytest.mark.parametrize(
    ("header", "columns", "separator"),
    [
        ("mass_msun,radius_km", (MASS, RADIUS), ","),
        ("Radius (km);Mass [Msun]", (RADIUS, MASS), ";"),
        ("# R M inclination", (RADIUS, MASS, WEIGHT), " "),
        ("PSR J0000\n\nM,R_eq", (MASS, RADIUS), ","),
        ("", (MASS, RADIUS), " "),
        ("# NICER samples", (RADIUS, MASS), " "),
        ("", (RADIUS, MASS), " "),
    ],
)
def test_mass_and_radius_however_they_are_saved(saved, header, columns, separator):
    samples = read_mass_radius(saved(header, *columns, separator=separator))
    assert np.array_equal([samples.mass, samples.radius_km, samples.weight], [MASS, RADIUS, np.ones(300)])


def test_columns_name_a_nested_samplers_file_and_weightless_rows_are_dropped(saved):
    path = saved("", changed(WEIGHT, 0, 0), -WEIGHT, MASS, changed(RADIUS, 0, 1), separator=" ")
    samples = read_mass_radius(path, ["weight", "", "mass", "radius"])
    assert np.array_equal(
        [samples.mass, samples.radius_km, samples.weight], [MASS[1:], RADIUS[1:], WEIGHT[1:]]
    )


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("", (RADIUS, MASS, WEIGHT), "no header line; name its 3 columns"),
        ("mass,size", (MASS, RADIUS), "no column for radius; its header has mass, size"),
        ("mass,M,radius", (MASS, MASS, RADIUS), "'mass' and 'M' both give the mass"),
        ("mass,radius,log_weight", (MASS, RADIUS, WEIGHT), "if column 'log_weight' holds plain weights"),
        ("mass,radius", (MASS, changed(RADIUS, 3, np.nan)), "line 5, column radius: 'nan' is not a finite"),
        ("mass,radius", (MASS, RADIUS * 1e3), "line 2, column radius: .* is not a radius in km"),
        ("mass,radius", (RADIUS, MASS), "line 2, column mass: .* is not a mass in M☉"),
        (
            "mass,radius,weight",
            (MASS, RADIUS, changed(WEIGHT, 1, -1)),
            "line 3, column weight: '-1' is not a",
        ),
        ("mass,radius,weight", (MASS, RADIUS, changed(WEIGHT, 1, 1e9)), "has 1 effective samples"),
        ("mass,radius,weight", (MASS, RADIUS, 0 * WEIGHT), "has 0 effective samples"),
        ("mass,radius", (MASS[:30].repeat(9), RADIUS[:30].repeat(9)), "has 30 effective samples"),
        ("mass,radius", (0 * MASS + 1.4, RADIUS), "every sample has the same mass"),
        ("mass,radius", (MASS, 9 * MASS), "on one line"),
        ("mass,radius", (MASS - 0.6, RADIUS), "under 0.9 M☉"),
    ],
)
def test_bad_mass_radius_files(saved, header, columns, message):
    with pytest.raises(InputError, match=f"samples.csv.*{message}"):
        read_mass_radius(saved(header, *columns))


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["mass", "radius"], "has 3 columns, but columns names 2"), (["mass", "radius", "wieght"], "'wieght'")],
)
def test_bad_columns(saved, columns, message):
    with pytest.raises(InputError, match=message):
        read_mass_radius(saved("", MASS, RADIUS, WEIGHT), columns)


def assert_is_the_binary(samples):
    found = [samples.mass_1, samples.mass_2, samples.tidal_1, samples.tidal_2]
    np.testing.assert_allclose(found, [M1, M2, TIDAL_1, TIDAL_2], rtol=1e-9)


def test_the_heavier_star_comes_first_with_its_own_tide(saved):
    assert_is_the_binary(read_mass_tidal(saved(BINARY, M2, M1, TIDAL_2, TIDAL_1)))


def test_lalinferences_lambda_tilde_is_converted_and_negative_tides_are_dropped(saved):
    conversion = pytest.importorskip("bilby.gw.conversion")
    binary = np.column_stack([[TIDAL_1, TIDAL_2, M1, M2], [-50, 400, 1.5, 1.3]])
    tilde = conversion.lambda_1_lambda_2_to_lambda_tilde(*binary)
    delta = conversion.lambda_1_lambda_2_to_delta_lambda_tilde(*binary)
    path = saved("m1_source\tm2_source\tlambdat\tdlambdat", *binary[2:], tilde, delta, separator="\t")
    assert_is_the_binary(read_mass_tidal(path))


def test_a_bilby_result(tmp_path):
    columns = {"mass_1_source": M1, "mass_2_source": M2, "lambda_1": TIDAL_1, "lambda_2": TIDAL_2}
    content = {name: values.tolist() for name, values in {**columns, "mass_1": 2 * M1}.items()}
    (tmp_path / "result.json").write_text(json.dumps({"posterior": {"content": content}}))
    assert_is_the_binary(read_mass_tidal(tmp_path / "result.json"))


def test_a_gwtc1_file_needs_its_label_and_a_redshift(tmp_path):
    names = "m1_detector_frame_Msun,m2_detector_frame_Msun,lambda1,lambda2"
    with h5py.File(path := tmp_path / "event.hdf5", "w") as file:
        file["low_posterior"] = np.rec.fromarrays([M1 * 1.01, M2 * 1.01, TIDAL_1, TIDAL_2], names=names)
        file["high_posterior"] = np.rec.fromarrays([M1, M2, TIDAL_2, TIDAL_1], names=names)
    with pytest.raises(InputError, match="set inspiral_label"):
        read_mass_tidal(path)
    with pytest.raises(InputError, match="detector frame"):
        read_mass_tidal(path, label="low_posterior")
    assert_is_the_binary(read_mass_tidal(path, label="low_posterior", redshift=0.01))


@pytest.mark.parametrize(
    ("tides", "redshift", "message"),
    [
        ((TIDAL_1, TIDAL_2), 0.01, "source frame already"),
        ((changed(TIDAL_1, 0, -3), TIDAL_2), None, "line 2, column lambda1: '-3' is not a tidal"),
        ((TIDAL_1, TIDAL_1 * (M1 / M2) ** 6), None, "tied together"),
        ((0 * TIDAL_1, 0 * TIDAL_2), None, "every sample has the same Λ"),
    ],
)
def test_bad_binaries(saved, tides, redshift, message):
    with pytest.raises(InputError, match=message):
        read_mass_tidal(saved(BINARY, M1, M2, *tides), redshift=redshift)
