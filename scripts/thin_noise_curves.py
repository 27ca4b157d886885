"""Make pmeos_mpi/data/noise.csv: `python scripts/thin_noise_curves.py FOLDER_OF_ASD_FILES`."""

import sys
from pathlib import Path

import numpy as np

FILES = {
    "ligo_o4": "aLIGO_O4_high_asd.txt",
    "virgo_o4": "LIGO-T1800545-v1-AdV_O4.txt",
    "ligo_aplus": "LIGO-T1800042-v5-aLIGO_APLUS.txt",
    "et_d": "ET_D_asd.txt",
    "ce_40km": "CE-T2000017-v5-40km.txt",
}
CREDIT = """Amplitude spectral densities in 1/sqrt(Hz), thinned by scripts/thin_noise_curves.py from:
Bilby's aLIGO_O4_high and ET_D curves (Ashton et al. 2019); LIGO-T1800545-v1; LIGO-T1800042-v5; CE-T2000017-v5."""

knots_hz = np.r_[np.geomspace(5, 1000, 28), np.linspace(1250, 5000, 16)]
columns = [knots_hz]
for name in FILES.values():
    frequency_hz, asd = np.loadtxt(Path(sys.argv[1], name), usecols=(0, 1), unpack=True)
    # The median of a narrow window steps over spectral lines. Below its first row a detector is deaf.
    window_hz = np.maximum(knots_hz[:, None] * np.linspace(0.97, 1.03, 21), knots_hz[0])
    columns.append(np.median(np.interp(window_hz, frequency_hz, asd, left=1e-18), axis=1))
with open(Path(__file__).parents[1] / "pmeos_mpi/data/noise.csv", "w") as file:
    print(",".join(["frequency_hz", *FILES]), file=file)
    np.savetxt(file, np.transpose(columns), "%.4g", ",", footer=CREDIT)
