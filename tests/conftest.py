import os

# The suite runs in several processes, so the libraries that serve as oracles keep to one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

import indb_trees

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def con():
    with indb_trees.connect(config={"threads": 2}) as connection:
        yield connection
