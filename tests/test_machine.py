"""The limits of the process, as cgroups of both versions state them."""

import pytest

from resemblance import _machine

GIGABYTE = 10**9


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def write(membership, files):
        for name, text in {"cgroup": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(_machine, "_PROCESS", tmp_path)
    monkeypatch.setattr(_machine, "_CGROUPS", tmp_path)
    _machine._cgroups.cache_clear()
    yield write
    _machine._cgroups.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job_7/step_0",
            {
                "slurm/job_7/memory.max": GIGABYTE,
                "slurm/job_7/step_0/memory.max": "max",
                "slurm/job_7/cpu.max": "250000 100000",
                "slurm/job_7/step_0/cpu.max": "max 100000",
            },
        ),
        (
            "5:memory:/slurm/job_7\n3:cpu,cpuacct:/docker/hidden\n1:name=systemd:/",
            {
                "memory/memory.limit_in_bytes": 2**63 - 4096,
                "memory/slurm/memory.limit_in_bytes": GIGABYTE,
                "cpu,cpuacct/cpu.cfs_quota_us": 250_000,
                "cpu,cpuacct/cpu.cfs_period_us": 100_000,
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_a_group_above_the_process_sets_its_limits(cgroups, membership, files):
    cgroups(membership, files)
    assert _machine.memory_limit() == GIGABYTE
    assert _machine._cpu_quotas() == [3]


def test_a_quota_of_minus_one_is_none(cgroups):
    cgroups("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000})
    assert _machine._cpu_quotas() == []
