"""What the modules behind optional dependencies share."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Make an import that finds no package say which extra brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"resemblance.{extra} needs the {extra!r} extra ({error}); in the folder of "
            f'resemblance\'s source, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
