import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data, which is not part of the project."""
    if not os.environ.get("PMEOS_DATA"):
        pytest.skip("needs PMEOS_DATA")
    return Path(os.environ["PMEOS_DATA"]).resolve()


@pytest.fixture(scope="session")
def reference():
    """The folder of independently computed answers."""
    return Path(__file__).parent / "reference"
