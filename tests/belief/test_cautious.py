import numpy as np
import pytest

import resemblance as rs
from resemblance.belief import Frame, combine
from resemblance.reference import belief as reference


def cautious(*sources):
    return combine(sources, rule="cautious")


def test_denoeux_example():
    frame = Frame(["a", "b", "c"])
    first = frame.mass({("a", "b"): 0.3, ("b", "c"): 0.5, frame.all: 0.2})
    second = frame.mass({"b": 0.3, ("b", "c"): 0.4, frame.all: 0.3})
    expected = {"b": 0.6, ("a", "b"): 0.12, ("b", "c"): 0.2, ("a", "b", "c"): 0.08}
    assert cautious(first, second).to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("counts", [(3,), (4, 4), (9, 2, 6), (40, 40)])
def test_it_takes_the_least_weight_of_every_set(make, counts):
    for _ in range(10):
        sources = [mass.discount(0.8) for mass in make.masses(Frame(range(6)), counts)]
        expected = reference.combine(list(map(make.plain, sources)), rule="cautious", whole=63)
        found = make.plain(cautious(*sources))
        assert max(abs(found.get(a, 0) - expected.get(a, 0)) for a in found | expected) < 1e-11


@pytest.mark.parametrize("width", [6, 64, 1000])
def test_repeats_order_and_grouping_do_not_matter(make, width):
    for _ in range(10):
        a, b, c = (mass.discount(0.9) for mass in make.masses(Frame(range(width)), [6, 5, 4]))
        make.assert_same(cautious(a, a), make.plain(a))
        make.assert_same(cautious(c, cautious(b, a), a), make.plain(cautious(a, b, c)), 1e-9)


def test_a_wide_frame_gives_what_a_narrow_one_does(make):
    narrow, wide = Frame(range(5)), Frame(range(500))
    sources = [mass.discount(0.7) for mass in make.masses(narrow, [7, 7])]

    def widened(mass):
        return {tuple(i for i in wide if i // 100 in p.labels): m for p, m in mass.items()}

    found = cautious(*(wide.mass(widened(mass)) for mass in sources))
    assert found.to_dict() == pytest.approx(widened(cautious(*sources)))


def test_small_masses_are_right_to_their_own_size():
    frame = Frame(["a", "b"])
    weak = cautious(*(frame.mass({"a": mass, frame.all: 1}) for mass in (1e-30, 3e-30)))
    assert weak["a"] == pytest.approx(3e-30, abs=0)
    sure = [combine([frame.mass({k: 0.99, frame.all: 0.01})] * 200, rule="dempster") for k in "ab"]
    np.testing.assert_allclose(cautious(*sure).betp(), [0.5, 0.5])


def test_what_it_needs_is_asked_for(make):
    frame, free = Frame(["a", "b"]), Frame(["a", "b"], overlaps="all")
    with pytest.raises(ValueError, match=r"masses\[1\] gives nothing to the whole frame.*discount"):
        cautious(frame.mass({frame.all: 1}), frame.mass([0.5, 0.5]))
    with pytest.raises(ValueError, match="needs exclusive hypotheses"):
        cautious(free.mass({free.all: 1}))
    with pytest.raises(rs.TooLargeError, match="different intersections.*'average'"):
        cautious(make.scattered(Frame(range(20)), 500).discount(0.9))
