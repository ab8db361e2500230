import numpy as np
import pytest

from resemblance.belief import Frame, combine
from resemblance.reference import belief as reference


@pytest.mark.parametrize("rule", ["pcr6", "dempster", "dubois_prade"])
@pytest.mark.parametrize("width", [65, 128, 700])
@pytest.mark.parametrize("density", [0.02, 0.1, 0.5, 0.99])
def test_many_wide_sets_come_out_once_each_and_in_order(make, rng, rule, width, density):
    frame, sources = Frame(range(width)), []
    for count in (50, 40):
        flags = rng.random((count, width)) < density
        flags[np.arange(count), rng.integers(width, size=count)] = True
        sets = sorted({tuple(np.flatnonzero(row).tolist()) for row in flags})
        sources.append(frame.mass(dict(zip(sets, rng.dirichlet(np.ones(len(sets))), strict=True))))
    expected = reference.combine(list(map(make.plain, sources)), rule=rule, whole=frame.all._bits)
    make.assert_same(combine(sources, rule=rule), expected)
