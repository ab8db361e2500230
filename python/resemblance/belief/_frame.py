"""Where the pickles of version 0.1.0 look for frames."""

from ._mass import Frame

__all__ = ["Frame"]
