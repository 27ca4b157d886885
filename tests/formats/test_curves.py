import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.curves import read_log_curve, regridded

GRID = np.linspace(1500, 4000, 501)
RATIO = 1 + 50 * np.exp(-0.5 * ((GRID - 3000) / 40) ** 2)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("frequency_hz likelihood_ratio", (GRID, RATIO)),
        ("frequency_hz log_likelihood_ratio", (GRID[::-1], np.log(RATIO)[::-1])),
        ("log10_likelihood f_kHz", (np.log10(RATIO), GRID / 1000)),
    ],
)
def test_the_header_says_which_logarithm_a_curve_is(tmp_path, header, columns):
    np.savetxt(tmp_path / "c.txt", np.transpose(columns), header=header)
    assert read_log_curve(tmp_path / "c.txt", GRID) == pytest.approx(np.log(RATIO))


@given(st.floats(1700, 3800), st.floats(0.5, 30), st.floats(30, 1e5))
def test_a_peak_keeps_its_area_and_position_even_between_nodes(centre, width, log_height):
    frequency = np.linspace(1000, 5000, 16_001)
    log_curve = log_height - 0.5 * ((frequency - centre) / width) ** 2
    curve = np.exp(regridded(frequency, log_curve[None], GRID, "here")[0] - log_height)
    assert np.trapezoid(curve, GRID) == pytest.approx(width * np.sqrt(2 * np.pi), rel=1e-6)
    assert np.average(GRID, weights=curve) == pytest.approx(centre, abs=1e-3)


def test_a_curve_is_noise_beyond_its_ends_and_blind_to_what_lies_outside_the_band():
    curve = regridded(np.array([1000.0, 1400, 2000]), np.array([[1e4, 2, 2]]), GRID, "here")[0]
    assert curve[GRID < 2000] == pytest.approx(2) and curve[GRID > 2000] == pytest.approx(0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2000 1\n3000 2\n", "needs a header"),
        ("frequency_hz likelihood_ratio\n2000 1\n3000 -2\n", "line 3.*not a possible value"),
        ("frequency_hz likelihood_ratio\n2000 1\n2000 2\n", "none repeated"),
        ("frequency_hz likelihood_ratio\n200 1\n300 2\n", "none of the band"),
        ("frequency_hz likelihood_ratio\n1500 0\n4000 0\n", "zero throughout"),
    ],
)
def test_a_bad_curve_is_refused(tmp_path, text, message):
    (tmp_path / "c.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_log_curve(tmp_path / "c.txt", GRID)
