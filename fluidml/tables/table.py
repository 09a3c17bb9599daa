"""What tables of points and of labels share: chunks of rows, and an index from id to chunk.

Ids and the index are packed into `bytes`, not kept as a Python object per row. Growing, freeing, unpickling
or garbage-collecting a million objects holds the GIL for tens of milliseconds, and the scheduler needs it.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from fluidml import limits
from fluidml.tables.shelf import Shelf

Cells = TypeVar("Cells", bound="_Run")

# Neither byte occurs in UTF-8, so they delimit ids with no escaping.
_MARK = b"\xff"
_CHUNK_MARK = b"\xfe"
_BUCKETS = 4096
_CHUNK_ROWS = 256
_CHUNK_BYTES = 64 * 1024


class _Run(Protocol):
    """`bytes` or a tuple."""

    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> Self: ...
    def __add__(self, other: Any, /) -> Self: ...


class Chunk(NamedTuple, Generic[Cells]):
    """Consecutive rows. `keys` holds their ids in UTF-8, with the byte 0xFF before, between and after."""

    rows: int
    keys: bytes
    cells: Cells

    def ids(self) -> list[str]:
        return self.keys[1:-1].replace(_MARK, b"\0").decode().split("\0")


class Table(Generic[Cells]):
    """Rows in the order of insertion. Each has an id and `stride` items of `Cells`."""

    __slots__ = ("_chunks", "_index", "_size", "_stride", "unused_number")
    _chunks: Shelf[Chunk[Cells]]
    _index: Shelf[bytes]
    _size: int
    _stride: int
    unused_number: int
    """Above every id here that is a number."""

    def __init__(self) -> None:
        self._chunks = Shelf({})
        self._index = Shelf({})
        self._size = self._stride = self.unused_number = 0

    @classmethod
    def from_chunks(cls, chunks: Iterable[tuple[int, Chunk[Cells]]]) -> Self:
        """The table whose `chunks()` these are. Their ids must be distinct."""
        table = cls()
        table._chunks = Shelf.of(chunks)
        buckets: dict[int, bytearray] = {}
        for number, chunk in table.chunks():
            table._size += chunk.rows
            table._stride = len(chunk.cells) // chunk.rows
            ending = b"%b%d%b" % (_CHUNK_MARK, number, _MARK)
            for key in chunk.keys[1:-1].split(_MARK):
                buckets.setdefault(crc32(key) % _BUCKETS, bytearray(_MARK)).extend(key + ending)
                table.unused_number = _above(table.unused_number, key)
        table._index = Shelf.of((slot, bytes(bucket)) for slot, bucket in buckets.items())
        return table

    def __len__(self) -> int:
        return self._size

    def __contains__(self, id: str) -> bool:
        return self._chunk_number(id.encode()) is not None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._size} rows>"

    def chunks(self) -> Iterator[tuple[int, Chunk[Cells]]]:
        """Numbered, in order. A chunk that an edit left alone is the same object in both tables."""
        return self._chunks.items()

    def ids(self, start: int = 0) -> Iterator[str]:
        for chunk, skipped in self._chunks_from(start):
            yield from chunk.ids()[skipped:]

    def last_ids(self, count: int) -> list[str]:
        backwards = (id for chunk in self._chunks.backwards() for id in reversed(chunk.ids()))
        return list(islice(backwards, count))[::-1]

    def ids_at(self, positions: NDArray[np.intp]) -> list[str]:
        chunks = [chunk for _, chunk in self.chunks()]
        starts = np.cumsum([0, *(chunk.rows for chunk in chunks)])
        numbers = np.searchsorted(starts, positions, side="right") - 1
        ids = {number: chunks[number].ids() for number in set(numbers.tolist())}
        return [ids[number][row] for number, row in zip(numbers, positions - starts[numbers], strict=True)]

    def positions_in(self, other: "Table[Any]") -> NDArray[np.intp]:
        """For each row, the position of the row of `other` with the same id, or -1."""
        if self._same_ids(other):
            return np.arange(self._size)
        starts, start = {}, 0
        for number, chunk in other.chunks():
            starts[number] = start
            start += chunk.rows
        positions = np.full(self._size, -1)
        for position, id in enumerate(self.ids()):
            if place := other._locate(id.encode()):
                positions[position] = starts[place[0]] + place[1]
        return positions

    def without(self, id: str) -> Self:
        key = id.encode()
        place = self._locate(key)
        if place is None:
            raise KeyError(id)
        number, row = place
        chunk = self._chunks[number]
        table = self._copy()
        table._size -= 1
        if chunk.rows == 1:
            table._chunks = self._chunks.without(number)
        else:
            keys = chunk.keys.replace(_MARK + key + _MARK, _MARK)
            cells = chunk.cells[: row * self._stride] + chunk.cells[(row + 1) * self._stride :]
            table._chunks = self._chunks.put(number, Chunk(chunk.rows - 1, keys, cells))
        slot = crc32(key) % _BUCKETS
        entry = b"%b%b%b%d%b" % (_MARK, key, _CHUNK_MARK, number, _MARK)
        table._index = self._index.put(slot, self._index[slot].replace(entry, _MARK))
        return table

    @classmethod
    def _build(cls, ids: Iterable[str], stride: int, cells_of: Callable[[int, int], Cells]) -> Self:
        def chunks() -> Iterator[Chunk[Cells]]:
            remaining, start = iter(ids), 0
            while keys := [id.encode() for id in islice(remaining, _rows_per_chunk(stride))]:
                yield Chunk(len(keys), _MARK.join([b"", *keys, b""]), cells_of(start, start + len(keys)))
                start += len(keys)

        return cls.from_chunks(enumerate(chunks()))

    @classmethod
    def _build_like(cls, other: "Table[Any]", stride: int, cells_of: Callable[[int, int], Cells]) -> Self:
        """A table with the ids of `other`, whose index it shares unless its chunks would be too large."""
        if _rows_per_chunk(stride) * 4 < _rows_per_chunk(other._stride):
            return cls._build(other.ids(), stride, cells_of)
        chunks, start = [], 0
        for number, chunk in other.chunks():
            chunks.append((number, Chunk(chunk.rows, chunk.keys, cells_of(start, start + chunk.rows))))
            start += chunk.rows
        table = cls()
        table._chunks, table._index, table._stride = Shelf.of(chunks), other._index, stride
        table._size, table.unused_number = other._size, other.unused_number
        return table

    def _cells(self, id: str) -> Cells:
        place = self._locate(id.encode())
        if place is None:
            raise KeyError(id)
        number, row = place
        return self._chunks[number].cells[row * self._stride : (row + 1) * self._stride]

    def _put(self, id: str, cells: Cells) -> Self:
        key = id.encode()
        place = self._locate(key)
        if place is None:
            return self._append(key, cells)
        number, row = place
        rows, keys, old = self._chunks[number]
        new = old[: row * self._stride] + cells + old[(row + 1) * self._stride :]
        table = self._copy()
        table._chunks = self._chunks.put(number, Chunk(rows, keys, new))
        return table

    def _append(self, key: bytes, cells: Cells) -> Self:
        limits.check(self._size + 1, limits.ROWS, "rows")
        number, last = self._chunks.last() if self._size else (-1, None)
        if last is not None and last.rows < _rows_per_chunk(len(cells)):
            chunk = Chunk(last.rows + 1, last.keys + key + _MARK, last.cells + cells)
        else:
            number, chunk = number + 1, Chunk(1, _MARK + key + _MARK, cells)
        slot = crc32(key) % _BUCKETS
        entry = b"%b%b%d%b" % (key, _CHUNK_MARK, number, _MARK)
        table = object.__new__(type(self))
        table._chunks = self._chunks.put(number, chunk)
        table._index = self._index.put(slot, self._index.get(slot, _MARK) + entry)
        table._size, table._stride = self._size + 1, len(cells)
        table.unused_number = _above(self.unused_number, key)
        return table

    def _chunk_number(self, key: bytes) -> int | None:
        bucket = self._index.get(crc32(key) % _BUCKETS, _MARK)
        found = bucket.find(_MARK + key + _CHUNK_MARK)
        if found < 0:
            return None
        start = found + len(key) + 2
        return int(bucket[start : bucket.index(_MARK, start)])

    def _locate(self, key: bytes) -> tuple[int, int] | None:
        """The number of the row's chunk, and its place in that chunk."""
        number = self._chunk_number(key)
        if number is None:
            return None
        keys = self._chunks[number].keys
        return number, keys.count(_MARK, 0, keys.index(_MARK + key + _MARK))

    def _chunks_from(self, start: int) -> Iterator[tuple[Chunk[Cells], int]]:
        """Each chunk from row `start` on, with the number of its rows that come before that one."""
        for _, chunk in self.chunks():
            if start < chunk.rows:
                yield chunk, max(start, 0)
            start -= chunk.rows

    def _same_ids(self, other: "Table[Any]") -> bool:
        def joined(table: Table[Any]) -> bytes:
            return b"".join([chunk.keys[1:] for _, chunk in table.chunks()])

        return self._size == other._size and (self._index is other._index or joined(self) == joined(other))

    def _copy(self) -> Self:
        table = object.__new__(type(self))
        table._chunks, table._index, table._stride = self._chunks, self._index, self._stride
        table._size, table.unused_number = self._size, self.unused_number
        return table


def _rows_per_chunk(stride: int) -> int:
    return min(_CHUNK_ROWS, _CHUNK_BYTES // max(stride, 1) + 1)


def _above(number: int, key: bytes) -> int:
    # Longer runs of digits are time stamps, which a counter need not continue.
    return max(number, int(key) + 1) if key.isdigit() and len(key) <= 12 else number
