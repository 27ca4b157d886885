import gzip
from importlib.metadata import files

import lal
import lalsimulation as sim
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import PchipInterpolator

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.eos import BUILT_IN, resolve_eos
from pmeos_mpi.formats.eos_tables import MAX_ROWS, read_eos_table, write_lal_table
from pmeos_mpi.physics.eos_rows import polytrope_rows

SLY4 = resolve_eos("SLy4")
ROWS = polytrope_rows(SLY4.parameters, 400)
P, E = ROWS.pressure_dyn_cm2, ROWS.energy_density_g_cm3
# Worked out apart from the product's constants.
C2, MEV_FM3, PER_M2 = 8.987551787e20, 1.602176634e33, 8.262717640e-46
N = E / 1.66e15 / (1 + P / E / C2)
INDEX = np.arange(len(P))
CSV = "pressure_dyn_cm2,energy_density_g_cm3"


def save(path, header, *columns, separator=","):
    np.savetxt(path, np.transpose(columns), "%.10g", separator, header=header, comments="", encoding="utf-8")
    return path


def assert_is_sly4(path):
    assert_allclose(resolve_eos(path).stars().radius_km, SLY4.stars().radius_km, atol=0.003)


def lal_radius_km(path):
    family = sim.CreateSimNeutronStarFamily(sim.SimNeutronStarEOSFromFile(str(path)))
    return sim.SimNeutronStarRadius(1.4 * lal.MSUN_SI, family) / 1e3


LAYOUTS = {
    "csv": (CSV, ",", [P, E]),
    "falling": (CSV, ",", [P[::-1], E[::-1]]),
    "nuclear": ("nb;Energy density [MeV/fm³];P [MeV/fm³]", ";", [N, E * C2 / MEV_FM3, P / MEV_FM3]),
    "spaced units": ("# e (MeV fm^-3)  p (MeV fm^-3)", " ", [E * C2 / MEV_FM3, P / MEV_FM3]),
    "no units, nuclear": ("eps p", " ", [E * C2 / MEV_FM3, P / MEV_FM3]),
    "no units, cgs": ("n , p , epsilon", ",", [N, P, E]),
    "si": ("pressure_Pa,energy_density_kg_m3", ",", [P / 10, E * 1e3]),
    "over c2": ("pressurec2,energy_densityc2,baryon_density", ",", [P / C2, E, N * 1.66e15]),
    "numbered": ("i,n,p,e", ",", [INDEX, N, P, E]),
    "rns": ("400", " ", [E, P, P / E, N * 1e39]),
    "lorene": ("# title\n#\n400 <-- Number of lines\n#\n# n_B rho p\n#", " ", [INDEX, N, E, P]),
    "lal": ("", "\t", [P * PER_M2, E * C2 * PER_M2]),
    "lal, nine columns": ("# model", "\t", [INDEX, N, E, P, *[N] * 5]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_stars(tmp_path, layout):
    header, separator, columns = LAYOUTS[layout]
    assert_is_sly4(save(tmp_path / "table", header, *columns, separator=separator))


def test_gzip(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(save(tmp_path / "a.csv", CSV, P, E).read_bytes()))
    assert_is_sly4(tmp_path / "a.csv.gz")


def changed(column, row, value):
    return np.where(row == INDEX, value, column)


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        ("", [P, E], "no header line"),
        ("rho,p", [E, P], "total energy density.*its columns are rho, p"),
        ("p,pressure,e", [P, P, E], "'p' and 'pressure' could each"),
        ("p,e", [P / 10, E * C2 / 10], "units are unclear"),
        (CSV, [E, P], "no neutron star's core"),
        ("", [E * C2 * PER_M2, P * PER_M2], "columns swapped"),
        (CSV, [P / 1e4, E], "no neutron star's core"),
        (CSV, [P[:300], E[:300]], "line 301: the densest row"),
        (CSV, [changed(P, 7, np.nan), changed(E, 9, np.inf)], "line 9, .*\n.*line 11, "),
        (CSV, [P, changed(E, 5, -1)], "line 7: the energy density is not positive"),
        (CSV, [changed(P, 340, P[340] * 100), E], r"line 343: its pressure is far below .*line 342\)"),
        (CSV, [changed(P, 100, -1), E], "line 102: its pressure is far below"),
        (CSV, [P[-5:], E[-5:]], "at least 8 rows"),
        (CSV, [P[-25:], E[-25:]], "starts at .* too deep in the core"),
        ("500", [E, P, P / E, N * 1e39], "says that it has 500 rows, but has 400"),
        (CSV, [np.resize(P, MAX_ROWS + 1), np.resize(E, MAX_ROWS + 1)], "over the limit"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(tmp_path, header, columns, cause):
    with pytest.raises(InputError, match=f"bad.csv.*{cause}"):
        resolve_eos(save(tmp_path / "bad.csv", header, *columns))


def test_a_table_that_ends_early_says_so(tmp_path, caplog):
    eos = resolve_eos(save(tmp_path / "short.csv", CSV, P[P < 2e35], E[P < 2e35]))
    assert "still rising" in eos.warnings[0]
    assert "still rising" in caplog.text
    assert_allclose(eos.stars([1.4]).radius_km, SLY4.stars([1.4]).radius_km, atol=0.003)


def write_compose(folder, charges=(0.0,), temperatures=(0.1,), leptons=1):
    """Only the coldest slice, at a charge fraction that changes with density, is SLy4."""
    mass, lines = 939.565, []
    for t, temperature in reversed(list(enumerate(temperatures))):
        for y, charge in enumerate(charges, 1):
            potential = charge - (0.05 + 0.1 * N / N[-1]) if len(charges) > 1 else 0 * N
            wrong = 1 + potential + temperature - temperatures[0]
            q1, q7 = wrong * P / MEV_FM3 / N, wrong * E * C2 / MEV_FM3 / N / mass - 1
            lines += [f"{t} {i + 3} {y} {q1[i]} 0 0 0 {potential[i]} 0 {q7[i]} 1 5.0" for i in INDEX]
    (folder / "eos.thermo").write_text("\n".join([f"{mass} 938.272 {leptons}", *lines]))
    np.savetxt(folder / "eos.nb", [3, len(N) + 2, *N])
    np.savetxt(folder / "eos.t", [0, len(temperatures) - 1, *temperatures])
    return folder


def test_compose_by_folder_or_file(tmp_path):
    assert_is_sly4(write_compose(tmp_path))
    assert_is_sly4(tmp_path / "eos.thermo")
    assert resolve_eos(tmp_path / "eos.nb").name == tmp_path.name


def test_compose_coldest_slice_in_beta_equilibrium(tmp_path):
    assert_is_sly4(write_compose(tmp_path, (0.01, 0.1, 0.3, 0.5), (0.1, 2, 10)))


@pytest.mark.parametrize(
    ("options", "file", "text", "cause"),
    [
        ({"charges": (0.1, 0.3), "leptons": 0}, "notes", "", "no electrons"),
        ({"temperatures": (5, 10)}, "notes", "", "lowest temperature is 5 MeV"),
        ({}, "eos.nb", "1\n9\n0.1\n0.2\n", "one value for each index"),
        ({}, "eos.nb", "3\n4\n0.1\n0.2\n", "line 4: .* no density with index 5"),
        ({}, "eos.thermo", "939 938 1\n1 1 1 0.2\n", "line 2: must start with 10"),
        ({}, "eos.thermo", "1 3 1 0 0 0 0 0 0 0\n", "neutron's mass"),
    ],
)
def test_bad_compose(tmp_path, options, file, text, cause):
    (write_compose(tmp_path, **options) / file).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_eos_table(tmp_path)


@pytest.mark.parametrize("name", BUILT_IN)
def test_lalsuite_opens_the_export(tmp_path, name):
    write_lal_table(tmp_path / "eos.dat", BUILT_IN[name])
    radius = resolve_eos(name).stars([1.4]).radius_km[0, 0]
    assert lal_radius_km(tmp_path / "eos.dat") == pytest.approx(radius, abs=0.002)
    assert resolve_eos(tmp_path / "eos.dat").stars([1.4]).radius_km[0, 0] == pytest.approx(radius, abs=0.001)


def test_no_export_of_no_eos(tmp_path):
    with pytest.raises(InputError, match="no EoS"):
        write_lal_table(tmp_path / "eos.dat", [33, 1.4, 3, 3])
    assert not list(tmp_path.iterdir())


def test_on_a_sparse_table_of_known_radius_it_is_lalsuite_that_is_off(tmp_path):
    path = save(tmp_path / "sparse.dat", "", P[3::4] * PER_M2, E[3::4] * C2 * PER_M2, separator="\t")
    known = SLY4.stars([1.4]).radius_km[0, 0]
    assert abs(resolve_eos(path).stars([1.4]).radius_km[0, 0] - known) < 0.01
    assert abs(lal_radius_km(path) - known) > 0.02


# docs/stars.md gives the reason for each of these.
DIFFERENT = """
BBB2 BGN1H1 BPAL12 ENG FPS GNH3 H1 H2 H3 MPA1 MS1 MS1B PAL6 PCL2 PS SLY SLY4 GS2 MS2 QMC700 KDE0V KDE0V1 RS
SK255 SK272 SKA SKB SKI2 SKI3 SKI4 SKI5 SKI6 SKMP SKOP SLY2 SLY230A SLY9 KDE0V_BSK24 SKOP_BSK24
XMLSLZ_DDME2_BSK24
"""


def test_the_tables_that_lalsuite_ships(tmp_path):
    paths = [file.locate() for file in files("lalsuite") if file.name.startswith("LALSimNeutronStarEOS_")]
    assert len(paths) > 100
    for path in paths:
        name, eos = path.stem.removeprefix("LALSimNeutronStarEOS_"), resolve_eos(path)
        radius = eos.stars([1.4]).radius_km[0, 0]
        if name.startswith("SQM"):  # LALSuite cannot open these
            assert "self-bound" in eos.table.notes[0]
        elif name in DIFFERENT.split():
            # Given the same matter in many rows, down to a surface, LALSuite agrees.
            rows = np.log([eos.table.pressure_dyn_cm2, eos.table.energy_density_g_cm3])
            rows = rows[:, np.unique(rows[0], return_index=True)[1]]
            log_pressure = np.linspace(max(rows[0, 0], 40), rows[0, -1], 3000)
            dense = np.exp([log_pressure, PchipInterpolator(*rows)(log_pressure)])
            save(tmp_path / "dense", "", dense[0] * PER_M2, dense[1] * C2 * PER_M2, separator="\t")
            assert lal_radius_km(tmp_path / "dense") == pytest.approx(radius, abs=0.003), name
        elif np.isfinite(radius):
            assert lal_radius_km(path) == pytest.approx(radius, abs=0.02), name


@pytest.mark.parametrize("name", ["SFHx", "DD2", "SFHo"])
def test_published_curves(data, name):
    _, mass, radius = np.loadtxt(data / f"eos/{name}_reference_MR.csv", delimiter=",", skiprows=1).T
    stable = (mass > 0.5) & (np.arange(len(mass)) < mass.argmax())
    stars = resolve_eos(data / f"eos/{name}.csv").stars(mass[stable])
    assert_allclose(stars.radius_km[0], radius[stable], atol=0.015)
    assert_allclose(stars.max_mass, mass.max(), atol=0.002)


@pytest.mark.parametrize("name", ["SFHx", "DD2", "SFHo", "SLy4"])
@pytest.mark.parametrize("first", range(4))
def test_a_quarter_of_the_rows_keeps_the_radii(data, tmp_path, name, first):
    header, *lines = (data / f"eos/{name}.csv").read_text().splitlines()
    (tmp_path / "thin.csv").write_text("\n".join([header, *lines[first::4]]))
    whole, thin = (resolve_eos(path).stars() for path in (data / f"eos/{name}.csv", tmp_path / "thin.csv"))
    assert_allclose(thin.radius_km, whole.radius_km, atol=0.05)


@pytest.mark.parametrize(
    ("file", "radius_km", "max_mass"),
    [
        # Known values for each kind of matter; its tables differ a little in their crusts.
        ("csv/hsdd2.csv", 13.225, 2.42),
        ("rns/DD2_22-Jun-2018.rns", 13.225, 2.42),
        ("rns/SLy4_15-Jun-2018.rns", 11.736, 2.05),
        ("rns/eosFPS", 10.85, 1.80),
        ("lorene/eos_sly4.d", 11.736, 2.05),
        ("lorene/eos_akmalpr.d", 11.33, 2.19),
        ("lal/LALSimNeutronStarEOS_SLY.dat", 11.736, 2.05),
        ("lal/LALSimNeutronStarEOS_SLY4.dat", 11.736, 2.05),
        ("lal/LALSimNeutronStarEOS_RG_SLY4_BSK24.dat", 11.71, 2.05),
        ("compose_SLy9", 12.47, 2.16),
    ],
)
def test_real_files(data, file, radius_km, max_mass):
    eos = resolve_eos(data / "eos/formats" / file)
    assert eos.stars([1.4]).radius_km[0, 0] == pytest.approx(radius_km, abs=0.025)
    assert eos.stars().max_mass[0] == pytest.approx(max_mass, abs=0.01)
    assert not any("coarse" in warning for warning in eos.warnings)


def test_a_real_table_with_no_crust(data):
    eos = resolve_eos(data / "eos/formats/compose_CMF8")
    assert "crust is joined" in eos.table.notes[0]
    assert eos.table.energy_density_g_cm3[-1] * C2 / MEV_FM3 == pytest.approx(1.87 * 938.9187125 * 1.81758005)
    assert np.isfinite(eos.stars().radius_km).all()


def test_the_30_row_table_is_too_coarse(data):
    assert "too coarse" in resolve_eos(data / "eos/formats/rns/eos_SFHx_adb.rns").warnings[0]


@pytest.mark.parametrize("file", ["DD2_reference_MR.csv", "read2009_table3.csv"])
def test_tables_of_other_things(data, file):
    with pytest.raises(InputError, match="needs columns of pressure"):
        resolve_eos(data / "eos" / file)
