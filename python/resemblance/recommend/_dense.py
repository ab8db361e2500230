"""Dense linear algebra that keeps to a call's threads."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .. import measures
from .._inputs import Array
from .._jobs import Job
from ..engine import pairwise


def dots(x: Any, y: Any, job: Job) -> Array:
    """Each row of x times each row of y. Unlike BLAS, it rounds alike on any number of threads."""
    return np.asarray(pairwise(x, y, measure=measures.dot, threads=job.threads or None))


@contextlib.contextmanager
def lapack_threads(most: int) -> Iterator[None]:
    """Hold NumPy's and SciPy's LAPACK to `most` threads."""
    # Their number belongs to the process, so one solve sets it at a time.
    with _lock:
        # Never more threads than LAPACK would take: they spin while they wait for a CPU.
        pools = _thread_pools()
        with pools.limit(limits=min([most, *(pool["num_threads"] for pool in pools.info())])):
            yield


@functools.cache
def _thread_pools() -> Any:
    # Only the libraries that are loaded by now are found.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


_lock = threading.Lock()
# A forked child has no thread that would release it.
os.register_at_fork(after_in_child=_renew_lock)
