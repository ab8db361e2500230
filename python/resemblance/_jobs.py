"""The `threads=` and `progress=` options of every long call."""

from typing import Any

from ._core import Job as Job
from ._inputs import Integer, whole_number

ALL_THREADS, ONE_THREAD = Job(), Job(threads=1)
_MOST_THREADS = 1024
# Made beforehand, since making one would be a good part of a small call.
_QUIET_JOBS = {threads: Job(threads) for threads in range(1, 65)}


def quiet_job(threads: Integer | None) -> Job:
    """A job without a progress bar."""
    if threads is None:
        return ALL_THREADS
    if type(threads) is int and threads in _QUIET_JOBS:
        return _QUIET_JOBS[threads]
    return Job(min(whole_number(threads, "threads", least=1), _MOST_THREADS))


def part_of(job: Job, start: float, stop: float) -> Job:
    """A job that moves the bar of `job` from `start` to `stop`."""
    if (report := job.report) is None:
        return job
    report(start)
    return Job(job.threads, lambda fraction: report(start + fraction * (stop - start)))


class running:
    """`with running(label, threads, progress) as job:` shows a tqdm bar if `progress` is true."""

    __slots__ = ("_bar", "_job")

    def __init__(self, label: str, threads: Integer | None, progress: bool) -> None:
        self._job = quiet_job(threads)
        self._bar: Any = None
        if progress:
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc=label, total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}"
            )
            self._job = Job(self._job.threads, self._report)

    def _report(self, fraction: float) -> None:
        self._bar.update(max(0.0, min(fraction, 1.0) - self._bar.n))

    def __enter__(self) -> Job:
        return self._job

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        if self._bar is not None:
            if error_type is None:
                self._report(1.0)
            self._bar.close()
