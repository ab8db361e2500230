"""Where the pickles of version 0.1.0 look for a case base's columns."""

from .._storage import Outdated

Categories = Quantities = Outdated
