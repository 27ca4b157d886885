import json

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import Planck15

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.inspiral import read_inspiral

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # those of PESummary's imports

REDSHIFT = np.linspace(0.05, 0.6, 40)
SOURCE = np.random.default_rng(1).normal(1.2, 0.03, 40)
DISTANCE = Planck15.luminosity_distance(REDSHIFT).value
DISTANCE_SLOPE = (Planck15.luminosity_distance(REDSHIFT + 1e-6).value - DISTANCE) / 1e-6
POSTERIOR = {
    "chirp_mass": SOURCE * (1 + REDSHIFT),
    "mass_ratio": np.linspace(0.7, 1, 40),
    "luminosity_distance": DISTANCE,
    "log_likelihood": np.zeros(40),
}


def bilby_priors(distance="UniformSourceFrame", **arguments):
    import bilby

    kind = getattr(bilby.gw.prior, distance, None) or getattr(bilby.core.prior, distance)
    return bilby.core.prior.PriorDict(
        {
            "chirp_mass": bilby.gw.prior.UniformInComponentsChirpMass(1, 2.5, name="chirp_mass"),
            "mass_ratio": bilby.core.prior.Uniform(0.5, 1, name="mass_ratio"),
            "mass_1": bilby.core.prior.Constraint(1, 4, name="mass_1"),
            "luminosity_distance": kind(minimum=10, maximum=5000, name="luminosity_distance", **arguments),
        }
    )


def save_with_bilby(path, priors, posterior=POSTERIOR):
    import bilby

    result = bilby.gw.result.CBCResult(
        outdir=str(path.parent),
        priors=priors,
        posterior=pd.DataFrame(posterior),
        search_parameter_keys=[name for name in priors if name in posterior],
    )
    extension = path.suffixes[0][1:]
    result.save_to_file(filename=str(path), extension=extension, gzip=path.suffix == ".gz")
    return path


def save_with_pesummary(path, samples, priors):
    from pesummary.io import write

    write(
        samples,
        file_format="pesummary",
        outdir=str(path.parent),
        filename=path.name,
        hdf5=path.suffix == ".h5",
        priors={"analytic": {label: {name: str(priors[name]) for name in priors} for label in samples}},
        package_information={"manager": ["none"]},  # or it asks pip, which takes seconds
    )
    return path


def assert_is_the_posterior(samples, priors):
    """Bilby's own prior densities, taken from (detector-frame mass, distance) to (source-frame mass, z)."""
    assert samples.chirp_mass_source == pytest.approx(SOURCE, rel=1e-5)
    assert samples.redshift == pytest.approx(REDSHIFT, rel=1e-5)
    expected = sum(priors[name].ln_prob(POSTERIOR[name]) for name in ("chirp_mass", "luminosity_distance"))
    assert np.ptp(samples.log_prior - expected - np.log((1 + REDSHIFT) * DISTANCE_SLOPE)) < 2e-3


@pytest.fixture(scope="module")
def priors():
    return bilby_priors()


@pytest.mark.parametrize("name", ["result.json", "result.json.gz", "result.hdf5"])
def test_results_that_bilby_writes(tmp_path, priors, name):
    # The recorded prior wins over the job's, and a file without labels ignores one.
    path = save_with_bilby(tmp_path / name, priors)
    assert_is_the_posterior(read_inspiral(path, label="low", distance_prior="uniform"), priors)


@pytest.mark.parametrize(
    ("named", "kind", "arguments"),
    [
        ("uniform", "Uniform", {}),
        ("euclidean", "PowerLaw", {"alpha": 2}),
        ("comoving_volume", "UniformComovingVolume", {}),
        (None, "LogUniform", {}),
        (None, "TruncatedGaussian", {"mu": 900, "sigma": 800}),
    ],
)
def test_distance_priors_agree_with_bilby(tmp_path, named, kind, arguments):
    priors = bilby_priors(kind, **arguments)
    assert_is_the_posterior(read_inspiral(save_with_bilby(tmp_path / "r.json", priors)), priors)
    if named:
        pd.DataFrame(POSTERIOR).to_csv(tmp_path / "r.csv")
        assert_is_the_posterior(read_inspiral(tmp_path / "r.csv", distance_prior=named), priors)


def test_priors_on_source_frame_masses(tmp_path):
    from bilby.core.prior import Gaussian, PriorDict, Uniform

    posterior = {"chirp_mass_source": SOURCE, "redshift": REDSHIFT}
    priors = PriorDict({"chirp_mass_source": Gaussian(1.1, 0.1), "redshift": Uniform(0, 1)})
    samples = read_inspiral(save_with_bilby(tmp_path / "a.json", priors, posterior))
    assert np.ptp(samples.log_prior - priors["chirp_mass_source"].ln_prob(SOURCE)) < 1e-9
    priors["mass_1_source"] = priors.pop("chirp_mass_source")
    with pytest.raises(InputError, match="mass_1_source prior is Gaussian"):
        read_inspiral(save_with_bilby(tmp_path / "b.json", priors, posterior))


@pytest.mark.parametrize("name", ["meta.h5", "meta.json"])
def test_metafiles_that_pesummary_writes(tmp_path, priors, name):
    from pesummary.utils.samples_dict import MultiAnalysisSamplesDict

    heavier = POSTERIOR | {"chirp_mass": POSTERIOR["chirp_mass"] * 1.1}
    runs = MultiAnalysisSamplesDict({"low": POSTERIOR, "high": heavier})
    path = save_with_pesummary(tmp_path / name, runs, priors)
    assert_is_the_posterior(read_inspiral(path, label="low"), priors)
    assert read_inspiral(path, label="high").chirp_mass_source == pytest.approx(1.1 * SOURCE, rel=1e-5)
    for label, cause in ((None, "has several labels"), ("mid", "has no label 'mid'")):
        with pytest.raises(InputError, match=f"{cause}; set inspiral_label to one of high, low$"):
            read_inspiral(path, label=label)


def test_mcmc_chains_that_pesummary_writes(tmp_path, priors):
    from pesummary.core.file.meta_file import _MetaFile  # the writer of summarypages --mcmc_samples
    from pesummary.utils.samples_dict import MCMCSamplesDict

    halves = np.array(np.split(np.array(list(POSTERIOR.values())), 2, axis=1))
    chains = MCMCSamplesDict(list(POSTERIOR), halves).T
    _MetaFile.save_to_hdf5({"low": {}}, ["low"], {"low": chains}, tmp_path / "m.h5", mcmc_samples=True)
    assert_is_the_posterior(read_inspiral(tmp_path / "m.h5", distance_prior="source_frame"), priors)


@pytest.mark.parametrize(
    ("file_format", "name", "options"),
    [
        ("lalinference", "a.hdf5", {}),
        ("lalinference", "a.dat", {"dat": True}),
        ("bilby", "a.json", {}),
        ("json", "a.json", {}),
        ("hdf5", "a.h5", {}),
        ("dat", "a.dat", {}),
    ],
)
def test_pesummary_conversions_need_the_distance_prior_named(tmp_path, priors, file_format, name, options):
    from pesummary.io import write

    rows = np.column_stack(list(POSTERIOR.values()))
    where = {"outdir": str(tmp_path), "filename": name}
    write(list(POSTERIOR), rows, package="gw", file_format=file_format, **where, **options)
    with pytest.raises(InputError, match="records no distance prior; set distance_prior"):
        read_inspiral(tmp_path / name)
    samples = read_inspiral(tmp_path / name, label="low", distance_prior="source_frame")
    assert_is_the_posterior(samples, priors)


def test_the_frame_is_taken_from_the_name(tmp_path):
    def mass(header, **options):
        (tmp_path / "p.dat").write_text(f"{header}\n1.4 1.4 0.25\n")
        return read_inspiral(tmp_path / "p.dat", **options).chirp_mass_source

    assert mass("m1 m2 redshift") == pytest.approx(1.4 * 2**-0.2 / 1.25)
    assert mass("m1_source m2_source redshift") == pytest.approx(1.4 * 2**-0.2)
    assert mass("mchirp q redshift") == pytest.approx(1.4 / 1.25)
    assert mass("mchirp q redshift", use_redshift=False) == mass("mc_source q redshift") == 1.4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.dat", "mc redshift\n28 0.1\n", "outside 0.6 to 2.4"),
        ("p.dat", "mc dist\n1.2 4e7\n", "must be in Mpc"),
        ("p.dat", "mc dist\n1.2 40\nnan 41\n", "line 3, column mc"),
        ("p.dat", "mc dist weight\n1.2 40 1\n1.2 41 2\n", "resample"),
        ("p.json", '{"posterior": {"content": {"mc": [1.2], "dist": [40, 41]}}}', "different number"),
        ("p.json", '{"posterior": 3}', "not laid out"),
        ("p.json", '{"posterior": {"con', "not valid JSON"),
        ("p.json", "{}", "holds no Bilby"),
        ("p.h5", "text", "cannot be read"),
    ],
)
def test_a_bad_posterior_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_inspiral(tmp_path / name)


def test_the_layout_of_gwtc_1(tmp_path, priors):
    mass = POSTERIOR["chirp_mass"] * 2**0.2
    names = "m1_detector_frame_Msun,m2_detector_frame_Msun,luminosity_distance_Mpc"
    with h5py.File(tmp_path / "p.hdf5", "w") as file:
        file["lowSpin_posterior"] = np.rec.fromarrays([mass, mass, DISTANCE], names=names)
        file["lowSpin_prior"] = np.rec.fromarrays([mass, mass, 2 * DISTANCE], names=names)
    assert_is_the_posterior(read_inspiral(tmp_path / "p.hdf5", distance_prior="source_frame"), priors)


def test_real_files(data):
    with pytest.raises(InputError, match="has no chirp mass"):
        read_inspiral(data / "inspiral/bilby_generic_result.json")

    path = data / "inspiral/gw170817_bilby_style.json"
    with pytest.raises(InputError, match="has no distance or redshift"):
        read_inspiral(path)
    listed = json.loads(path.read_text())["posterior"]["content"]["mc_source"]
    assert read_inspiral(path, exact_redshift=0.0099).chirp_mass_source.tolist() == listed

    path = data / "inspiral/lalinference_one_row.dat"
    row, samples = np.genfromtxt(path, names=True), read_inspiral(path)
    assert samples.chirp_mass_source == pytest.approx(float(row["mc_source"]), rel=1e-12)
    assert samples.redshift == row["redshift"]
