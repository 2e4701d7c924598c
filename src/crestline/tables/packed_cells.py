"""The cells of a long column, stored as a few strings instead of one object per cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import overload


@dataclass(frozen=True)
class PackedCells(Sequence[str]):
    """A read-only sequence of cells. Iteration unpacks one chunk at a time; indexing unpacks all.

    Attributes
    ----------
    chunks : Sequence[str]
        Runs of one or more consecutive cells, joined by line feeds, which no cell contains.
    """

    chunks: Sequence[str]

    @cached_property
    def _length(self) -> int:
        """The number of cells."""
        return sum(chunk.count("\n") + 1 for chunk in self.chunks)

    @cached_property
    def _cells(self) -> list[str]:
        """All cells, unpacked."""
        return list(self)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(chunk.split("\n") for chunk in self.chunks)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._cells[index]


def pack_cells(cells: Sequence[str]) -> PackedCells:
    """Pack cells, unless they are packed already.

    Parameters
    ----------
    cells : Sequence[str]
        Text of each cell, without line feeds.

    Returns
    -------
    PackedCells
        The same cells.
    """
    if isinstance(cells, PackedCells):
        return cells
    return PackedCells(["\n".join(cells)] if cells else [])
