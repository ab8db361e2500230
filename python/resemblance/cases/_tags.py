"""Columns whose cells hold several values."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import Array, is_blank, plain_column
from .._inputs.values import key_of
from ._categories import Categories, SeveralValuesError
from ._encoding import packed_codes

_CELLS_BETWEEN_INTERRUPTS = 50_000
_USUAL_SEPARATOR = re.compile(r"[|,;]")
_LIST_AS_TEXT = re.compile(r"""\s*[\[({]\s*["']""")


class Tags:
    """For each tag, the distinct cells that hold it. Those have codes as `Categories` do."""

    def __init__(self, series: pd.Series, sep: str | None) -> None:
        self.name, series = series.name, plain_column(series)
        try:
            found, distinct = pd.factorize(series)
            groups = pd.Series(distinct)
        except TypeError:
            # Lists cannot be hashed, so each row is a cell of its own.
            found, groups = np.arange(len(series)), series
        self.cells, _ = packed_codes(found + 1, len(groups))
        self._blank = groups.isna().to_numpy(copy=True)
        # The separator in each text that looks joined but is not split, by the keys of its parts.
        self._unsplit: dict[Any, tuple[str, str]] = {}
        groups = self._split(groups, sep)
        starts = range(0, len(groups) + 1, _CELLS_BETWEEN_INTERRUPTS)
        members = pd.concat(groups.iloc[at : at + starts.step].explode() for at in starts)
        try:
            self.members = Categories(members.rename(self.name))
        except SeveralValuesError:
            raise TypeError(
                f"column {self.name!r} holds lists within lists; flatten them"
            ) from None
        codes = self.members.cells
        self._holders = members.index.to_numpy()[np.argsort(codes, kind="stable")]
        self._ends = np.bincount(self.members.row_codes(), minlength=1).cumsum()

    def _split(self, groups: pd.Series, sep: str | None) -> pd.Series:
        """`groups`, with each text as the list of its tags."""
        cells = groups.to_numpy(object, copy=True)
        types = set(map(type, cells))
        if any(issubclass(kind, Mapping) for kind in types):
            raise TypeError(f"column {self.name!r} holds dicts; give each case a list of its tags")
        if any(issubclass(kind, str) for kind in types):
            texts = {at: cell for at, cell in enumerate(cells) if isinstance(cell, str)}
            sep_is_used = sep is not None and any(sep in text for text in texts.values())
            for at, text in texts.items():
                if _LIST_AS_TEXT.match(text):
                    raise ValueError(
                        f"column {self.name!r} holds {text!r:.80}, a list written as text; read "
                        f"it with read_csv(..., converters={{{self.name!r}: ast.literal_eval}})"
                    )
                self._blank[at] = is_blank(text)
                if sep_is_used:
                    cells[at] = text.split(sep)
                elif usual := _USUAL_SEPARATOR.search(text):
                    parts = map(key_of, text.split(usual[0]))
                    self._unsplit.update(dict.fromkeys(parts, (text, usual[0])))
        return pd.Series(cells, dtype=object)

    def counts(self, tags: tuple[Any, ...]) -> Array:
        """For each code, how many of `tags` its cell holds. Blanks have NaN."""
        counts = np.zeros(len(self._blank) + 1)
        for tag in tags:
            if key_of(tag) in self._unsplit:
                text, sep = self._unsplit[key_of(tag)]
                raise ValueError(
                    f"column {self.name!r} holds {text!r:.80}, which may be one tag or several; "
                    f"pass sep={sep!r} to split it, or use equal for whole cells"
                )
            codes = self.members.matching(tag)
            if holders := [self._holders[self._ends[c - 1] : self._ends[c]] for c in codes]:
                # A cell that repeats a tag is still raised only once.
                counts[np.concatenate(holders) + 1] += 1
        counts[0] = counts[1:][self._blank] = np.nan
        return counts
