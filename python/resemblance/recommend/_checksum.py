"""Pickles that notice damage."""

import pickle
import zlib
from typing import Any

from .._caching import cached_property


class Checksummed:
    """Its pickle carries a checksum, as SciPy and NumPy would crash on some damaged contents.

    Cached properties are left out.
    """

    def __getstate__(self) -> tuple[bytes, int]:
        state = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        contents = pickle.dumps(state, pickle.HIGHEST_PROTOCOL)
        return contents, zlib.crc32(contents)

    def __setstate__(self, state: Any) -> None:
        match state:
            case (bytes(contents), checksum) if checksum == zlib.crc32(contents):
                vars(self).update(pickle.loads(contents))
            case _:
                raise pickle.UnpicklingError(
                    "these ratings or this model are damaged, or were pickled by another version "
                    "of resemblance; build them again from their table"
                )
