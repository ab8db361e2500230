"""What this process may use of the machine: instruction set, CPUs and memory."""

import math
import os
import resource
from functools import cache
from pathlib import Path
from typing import TypedDict

from . import _core
from ._inputs import one_of

_PROCESS, _CGROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")
_ALWAYS_FITS = 16 << 20


class TooLargeError(MemoryError, ValueError):
    """A job is too large for memory or past a stated limit. The message names what would work."""


class Info(TypedDict):
    version: str
    isa: str
    threads: int


def info() -> Info:
    """The library's `version`, the `isa` whose kernels run, and the default number of `threads`."""
    return Info(version=_core.version, isa=_core.active_isa().name, threads=_core.default_threads())


def apply_caps() -> None:
    """Honour RESEMBLANCE_ISA, OMP_NUM_THREADS and the CPU quotas of the process's cgroups."""
    if isa := os.environ.get("RESEMBLANCE_ISA", "").strip():
        _core.cap_isa(_core.Isa[one_of(isa, "RESEMBLANCE_ISA", _core.Isa.__members__)])
    # OpenMP takes a list, with a number for each level of nesting.
    threads = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    caps = [*_cpu_quotas(), int(threads) if threads.isdecimal() else 0]
    _core.cap_default_threads(min([2**31 - 1, *filter(None, caps)]))


def _text_of(path: Path) -> str:
    """Nothing where the system lacks the file, or hides it."""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""


@cache
def _cgroups(controller: str) -> list[Path]:
    """The folders of the process's group and of all above it, since each may set a limit."""
    folders = []
    for line in _text_of(_PROCESS / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        # Version 2 has a single hierarchy, which names no controllers.
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            folders += [_CGROUPS / controllers / level for level in (own, *own.parents)]
    return folders


def _numbers_in(folder: Path, *files: str) -> list[int]:
    """The words that stand for no limit, max and -1, are left out."""
    words = " ".join(_text_of(folder / file) for file in files).split()
    return [int(word) for word in words if word.isdecimal()]


def _cpu_quotas() -> list[int]:
    files = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    shares = (_numbers_in(folder, *files) for folder in _cgroups("cpu"))
    return [math.ceil(share[0] / share[1]) for share in shares if len(share) == 2]


def memory_limit() -> int:
    """Bytes that this process could still take, by RAM, its rlimits and its cgroups' caps."""
    page = os.sysconf("SC_PAGE_SIZE")
    mapped, resident, of_files, _, _, data, _ = _numbers_in(_PROCESS, "statm") or [0] * 7
    caps = [os.sysconf("SC_PHYS_PAGES") * page]
    for folder in _cgroups("memory"):
        caps += _numbers_in(folder, "memory.max", "memory.limit_in_bytes")
    room = [min(caps) - (resident - of_files) * page]
    for kind, used in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            room.append(limit - used * page)
    return max(min(room), 0)


def require_memory(nbytes: float, what: str, remedy: str) -> None:
    """Refuse a job whose `what` cannot fit beside what the process holds, before any work."""
    if nbytes > _ALWAYS_FITS and nbytes > (limit := memory_limit()):
        raise TooLargeError(
            f"{what} needs {nbytes / 1e9:,.2f} GB, but this process has "
            f"{limit / 1e9:,.2f} GB left; {remedy}"
        )
