from collections.abc import Callable

from . import arrays as arrays
from . import belief as belief
from . import cases as cases
from . import engine as engine
from . import formula as formula
from . import fusion as fusion
from . import neuromatrix as neuromatrix
from . import recommend as recommend
from . import relations as relations
from . import short_route as short_route

version: str
compiler: str

class Job:
    """A long call's threads (0 for the default number), and who is told the fraction done."""

    def __init__(self, threads: int = 0, report: Callable[[float], None] | None = None) -> None: ...
    @property
    def threads(self) -> int: ...
    @property
    def report(self) -> Callable[[float], None] | None: ...

def usable_cpus() -> int: ...
def active_isa() -> int: ...
def best_isa() -> int: ...
def cap_isa(cap: int, /) -> None: ...
