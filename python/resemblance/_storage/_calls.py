"""`save` and `load`. They import what they need on first use, so the package imports quickly."""

import os
from typing import Any

_ZIP_START, _PICKLE_START = b"PK", b"\x80"


def file_name(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"path is a {type(path).__name__}, but must be the path of a file")
    return os.path.expanduser(os.fsdecode(path))


def save(thing: object, path: str | os.PathLike[str]) -> None:
    """Write an object to a file that `load` opens, on any machine and in later releases.

    The file is replaced at once or not at all, even if the process is killed or the disk is full.

    Parameters
    ----------
    thing : object
        A measure, an index, a model, a result or any other object of this library that holds
        work, or a list, tuple or dict of such objects, arrays and tables.
    path : str or path
        It is used as given, with no suffix added.

    Raises
    ------
    TypeError
        If `thing` holds an instance of a class that the format does not know, such as your own.

    Examples
    --------
    >>> import tempfile
    >>> import resemblance as rs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rs.save(rs.Bits.from_dense([[1, 0, 1]]), f"{folder}/bits.rs")
    ...     rs.load(f"{folder}/bits.rs")
    <Bits: 1 rows of 3 features>
    """
    from . import _archive, _document

    if isinstance(thing, str | os.PathLike) and not isinstance(path, str | os.PathLike):
        raise TypeError("the path comes second; call save(thing, path)")
    _archive.write(file_name(path), *_document.as_document(thing))


def load(path: str | os.PathLike[str], *, mmap: bool = False) -> Any:
    """Open a file that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
    mmap : bool
        Map arrays from the file instead of reading them. They are then read-only, processes share
        their pages, and the checksums of the large ones are skipped. The file may be replaced by
        `save` or deleted while it is in use, but not written to.

    Returns
    -------
    object
        What was saved.

    Raises
    ------
    ValueError
        If the file is truncated, altered, of a newer format, or not from `save`.

    Examples
    --------
    >>> import tempfile
    >>> import resemblance as rs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rs.save({"bits": rs.Bits.from_dense([[1, 0, 1]])}, f"{folder}/work.rs")
    ...     rs.load(f"{folder}/work.rs", mmap=True)["bits"].to_dense()
    array([[ True, False,  True]])
    """
    from . import _archive, _document

    name = file_name(path)
    with open(name, "rb") as file:
        start = file.read(2)
        if start.startswith(_PICKLE_START):
            raise ValueError(
                f"{name} is a pickle; if you trust it, open it with rs.upgrade(path) if "
                "resemblance 0.1.0 wrote it, or else with pickle.load"
            )
        if not _ZIP_START.startswith(start):
            raise ValueError(
                f"{name} is damaged, or was not written by rs.save; for a pickle, see rs.upgrade"
            )
        try:
            return _document.from_document(*_archive.read(file, mmap))
        except _archive.NewerFormatError as error:
            raise ValueError(f"{name} {error}") from None
        except (MemoryError, ImportError):
            raise
        except Exception as error:  # Each library has its own errors for bad bytes.
            raise ValueError(
                f"{name} is damaged (truncated or altered), or was not written by rs.save: {error}"
            ) from error


def upgrade(path: str | os.PathLike[str]) -> Any:
    """Open a pickle that version 0.1.0 wrote, as objects of this version.

    Indexes are built again from their rows, and models are fitted again to their ratings or rows
    with their options. Like any pickle, the file can run code: open only those that you trust.

    Parameters
    ----------
    path : str or path
        A file of `pickle`, `joblib.dump` or `pandas.to_pickle`, which may be compressed by gzip,
        zlib, bz2 or xz. It is not changed; keep the result with `save`.

    Returns
    -------
    object
        What was pickled. Objects inside lists, tables, pipelines and the like are upgraded too.

    Examples
    --------
    >>> import resemblance as rs
    >>> rs.save(rs.upgrade("index.pickle"), "index.rs")  # doctest: +SKIP
    """
    from ._upgrade import upgraded

    name = file_name(path)
    with open(name, "rb") as file:
        if file.peek().startswith(_ZIP_START):
            raise ValueError(f"{name} is no pickle; if rs.save wrote it, open it with rs.load")
        return upgraded(file.read(), name)
