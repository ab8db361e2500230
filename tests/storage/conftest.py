import pytest

import resemblance as rs


@pytest.fixture(params=[False, True], ids=["read", "mapped"])
def reloaded(request, tmp_path):
    def through_a_file(thing):
        rs.save(thing, tmp_path / "thing.rs")
        return rs.load(tmp_path / "thing.rs", mmap=request.param)

    return through_a_file
