import numpy as np
import pytest


@pytest.fixture
def random_grid(rng):
    def make(frame, sets, shape, dtype=float, awkward=False):
        """`awkward` cells have zeros and tiny masses, and some are certain of one set."""
        values = rng.random((*shape, len(sets))) + 1e-3
        if awkward:
            tiny = [1e-20, 1e-36] if dtype == np.float32 else [1e-150, 1e-290]
            values *= rng.choice([0, 0, 1, 1, *tiny], values.shape)
            np.put_along_axis(values, rng.integers(len(sets), size=(*shape, 1)), 1, axis=-1)
        return frame.masses((values / values.sum(axis=-1, keepdims=True)).astype(dtype), sets)

    return make
