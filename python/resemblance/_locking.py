"""The lock under which an object that many threads use is replaced by a larger one."""

import os
import threading

_lock = threading.Lock()


def growing() -> threading.Lock:
    return _lock


def _forget_other_threads() -> None:
    """A forked child has no thread that would release the lock."""
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_forget_other_threads)
