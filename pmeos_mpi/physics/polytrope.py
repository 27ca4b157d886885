"""The numbers that define the paper's EoS model (Eq. 10): p = K ρ^Γ, three core pieces on the SLy crust.

Densities are in g/cm³ and pressures in dyn/cm². `polytrope_pieces` builds the EoS from them.
"""

import numpy as np

PARAMETERS = ("log_p1", "gamma1", "gamma2", "gamma3")
BOX = np.array([[33.5, 35.5], [1.4, 5.0], [1.0, 5.0], [1.0, 5.0]])
BOX.flags.writeable = False

TABLE_1: dict[str, tuple[float, float, float, float]] = {
    "SLy4": (34.3817, 2.9823, 2.9993, 2.8454),
    "SFHx": (34.4769, 4.2129, 3.0264, 2.4029),
}

# Where Γ1 gives way to Γ2 (and the pressure is p1), and Γ2 to Γ3.
CORE_JOINTS = (10**14.7, 1e15)

# Read et al. (2009), Table II, to the digits that LALSuite uses. K belongs to the last piece.
CRUST_GAMMAS = (1.58424999, 1.28732904, 0.62223344, 1.35692395)
CRUST_JOINTS = (2.44033979e7, 3.78358138e11, 2.62780487e12)
CRUST_K = 3.593885515256112e13

# A core too stiff to meet the crust's last piece is joined to it by one more polytrope, as in LALSuite.
BRIDGE = (5e12, 1e13)
