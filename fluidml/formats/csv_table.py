"""The table in a CSV or TSV file: its delimiter, header and rows. docs/files.md has the rules."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fluidml import limits
from fluidml.errors import FluidError, counted
from fluidml.formats.cells import is_number, is_word
from fluidml.formats.fields import quoted

ID_NAMES = ("id", "ids", "identifier")
LABEL_NAMES = ("label", "labels", "class", "classes", "category", "target")
# pandas leaves its index column unnamed, and calls it this after reading it back.
INDEX_NAME = re.compile(r"|unnamed: 0(\.[0-9]+)?")

# Commas come last because they may be decimal marks between the others.
_DELIMITERS = "\t;,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?(?=[\r\n])')
_SAMPLE_ROWS = 200
_SAMPLE_LETTERS = 1_000_000
_MOST_TITLE_LINES = 20


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Columns are known by their position in the file, from 0. Every row has a cell for each of `columns`."""

    delimiter: str
    header: list[str] | None
    columns: list[int]
    rows: list[Row]

    def cells(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def name(self, column: int) -> str | None:
        """The column's heading in lower case."""
        return self.header[column].lower() if self.header else None

    def title(self, column: int) -> str:
        """How errors refer to the column."""
        return f"column {quoted(self.header[column]) if self.header and self.header[column] else column + 1}"


def parse_table(text: str, wanted: Sequence[str]) -> Table:
    """`wanted` are the column names that the user gave, which help to recognise the header."""
    hint = _EXCEL_HINT.match(text)
    body = text[hint.end() :] if hint else text
    delimiter = hint[1] if hint and hint[1] in _DELIMITERS + "|" else _delimiter(body)
    rows = _split(body, delimiter)
    if not rows:
        raise FluidError("file", "it is empty")
    columns = _used_columns(rows)
    limits.check(len(columns) - 2, limits.COLUMNS, "columns of values")
    header, rows = _below_header(rows, columns, [name.lower() for name in wanted], delimiter)
    limits.check(len(rows), limits.ROWS, "rows")
    if header:
        used = set(columns)
        columns = [column for column, name in enumerate(header) if name or column in used]
    limits.check(len(rows) * (len(columns) - 2), limits.CELLS, "values")
    for row in rows:
        if len(row.cells) != columns[-1] + 1:
            _fill_up(row, columns[-1] + 1)
    return Table(delimiter, header, columns, rows)


def _delimiter(text: str) -> str:
    """The delimiter that splits the most lines into equally many cells."""
    unquoted = re.sub(r'"[^"]*"', "q", text[:_SAMPLE_LETTERS])
    lines = [line for line in re.split(r"[\r\n]+", unquoted)[:_SAMPLE_ROWS] if line.strip()]

    def agreeing(delimiter: str) -> int:
        return max(Counter(line.count(delimiter) for line in lines if delimiter in line).values(), default=0)

    best = max(_DELIMITERS, key=agreeing)
    # Spaces are what numpy.savetxt and Pd's text objects put between numbers.
    spaced = sum(len(words := line.split()) > 1 and all(map(is_number, words[1:])) for line in lines[:20])
    all_numbers = bool(lines) and all(map(is_number, lines[:20][-1].split()))
    if not agreeing(best) and all_numbers and spaced * 2 >= len(lines[:20]):
        return " "
    return best if agreeing(best) else ","


def _split(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, line = [], 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise FluidError("file", f"line {line} has a stray or unclosed quotation mark ({error})") from None
    return rows


def _used_columns(rows: list[Row]) -> list[int]:
    """The columns that hold anything, as far across as most rows go."""
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    limits.check(width, 2 * limits.COLUMNS, "cells in a line")
    full = [row.cells for row in rows if len(row.cells) >= width]
    return [column for column in range(width) if any(cells[column].strip() for cells in full)]


def _below_header(
    rows: list[Row], columns: list[int], wanted: list[str], delimiter: str
) -> tuple[list[str] | None, list[Row]]:
    """The header, if there is one, and the rows of data."""
    spanning = [at for at, row in enumerate(rows[:_MOST_TITLE_LINES]) if _spans(row, columns)] or [0]
    start = spanning[0]
    # A title with a comma in it can be as wide as the table.
    if spanning[1:] and _heads_ids(rows[spanning[1]]) and not _heads_ids(rows[start]):
        start = spanning[1] if not any(map(is_number, rows[spanning[1]].cells)) else start
    first, below = rows[start], rows[start + 1 :]
    names = [cell.strip() for cell in first.cells]
    names[0] = re.sub(r"^# +", "", names[0])  # numpy.savetxt makes its header a comment.
    names += [""] * (columns[-1] + 1 - len(names))
    sample = [row.cells for row in below[:_SAMPLE_ROWS] if len(row.cells) > columns[-1]]
    if _is_header(first.line, names, columns, sample, wanted):
        _refuse_repeated_header(first, below)
        return names, below
    titles = 0
    while titles < start and _is_title(rows[titles], first):
        titles += 1
    if delimiter == "," and _could_be_one_column(rows[titles:], titled=titles > 0):
        raise FluidError(
            "file",
            f"line {first.line} ({','.join(first.cells)}) could be two numbers, or one with a decimal comma. "
            "Name both columns in a header, or use decimal points.",
        )
    return None, rows[titles:]


def _spans(row: Row, columns: list[int]) -> bool:
    """Whether the row goes across the table, as a title or note above it does not."""
    is_comment = row.cells[0].startswith("#") and len(row.cells) != columns[-1] + 1
    return len(row.cells) > columns[-1] and not is_comment


def _heads_ids(row: Row) -> bool:
    return row.cells[0].strip().lower() == "id"


def _is_title(row: Row, first: Row) -> bool:
    """With no header to mark where data starts, only lines that cannot be damaged data are passed over."""
    if row.cells[0].startswith("#"):
        return True
    looks_like_id = is_word(first.cells[0]) and " " not in row.cells[0].strip()
    return all(is_word(cell) for cell in row.cells if cell) and not looks_like_id


def _could_be_one_column(rows: list[Row], titled: bool) -> bool:
    """One column with decimal commas has no semicolons to give it away."""
    if not all(re.fullmatch(r"-?[0-9]+,[0-9]+", ",".join(row.cells)) for row in rows):
        return False
    # Decimals seldom end in 0, and whole numbers seldom start with it.
    return titled or not any(re.fullmatch(r"0|[1-9][0-9]*0", row.cells[1]) for row in rows)


def _is_header(
    line: int, names: list[str], columns: list[int], below: list[list[str]], wanted: list[str]
) -> bool:
    lowered = [names[column].lower() for column in columns]
    unnamed_index = len(columns) > 1 and INDEX_NAME.fullmatch(lowered[0])
    if lowered[0] in ID_NAMES or (
        unnamed_index and (_counts_up(lowered[1:]) or all(map(is_word, lowered[1:])))
    ):
        return True
    if any(name in lowered and is_word(name) for name in wanted):
        return True
    numeric = [
        names[column]
        for column in columns
        if sum(is_number(cells[column]) for cells in below) > sum(is_word(cells[column]) for cells in below)
    ]
    words = [name for name in numeric if is_word(name)]
    if words and not any(map(is_number, numeric)):
        return True
    if words:
        raise FluidError(
            "file",
            f"line {line} has {quoted(words[0])} among numbers. If it is data, correct that cell. "
            'If it is a header, give every column a name that is not a number, or start with a column "id".',
        )
    if _could_be_numbered_header(numeric, columns, below):
        raise FluidError(
            "file",
            f"line {line} (0, 1, ...) could be data, or the column numbers that pandas writes. "
            "Put a header of names in its place, or above it if it is data.",
        )
    if numeric or any(map(is_number, lowered)):
        return False
    return _is_header_of_text(
        line, [names[column] for column in columns], [[cells[c] for c in columns] for cells in below]
    )


def _could_be_numbered_header(numeric: list[str], columns: list[int], below: list[list[str]]) -> bool:
    if len(numeric) < 2 or not _counts_up(numeric):
        return False
    return len(numeric) > 3 or not any(
        cells[c].strip().lstrip("-").isdigit() for cells in below for c in columns
    )


def _counts_up(names: list[str]) -> bool:
    return names == [str(number) for number in range(len(names))]


def _is_header_of_text(line: int, names: list[str], below: list[list[str]]) -> bool:
    """In a table without numbers, the first line must show what it is by its words."""
    if any(names[-1] == cells[-1].strip() for cells in below):
        return False
    if any(name.lower() in ID_NAMES + LABEL_NAMES for name in names):
        return True
    if len(names) > 1 and below and all(_form(cells[0].strip()) == _form(names[0]) for cells in below):
        return False
    raise FluidError(
        "file",
        f"line {line} ({quoted(', '.join(names))}) could be a header or data. Make the first line a header "
        'in which the column of labels is named "label", and any column of ids "id".',
    )


def _form(name: str) -> str:
    """What ids of one series share: hit-1 and hit-20, kick.wav and snare.wav, a and b."""
    if extension := re.search(r"\.[A-Za-z][A-Za-z0-9]{1,3}$", name):
        return extension[0].lower()
    return "" if len(name) == 1 else re.sub(r"[0-9]+", "0", name)


def _refuse_repeated_header(header: Row, rows: list[Row]) -> None:
    for row in rows:
        if row.cells == header.cells:
            raise FluidError("file", f"line {row.line} repeats the header. Remove that line.")


def _fill_up(row: Row, width: int) -> None:
    """A few cells left empty at the end matter only if their column is read, and are reported then."""
    if not len(row.cells) < width <= 2 * len(row.cells):
        raise FluidError(
            "file",
            f"line {row.line}, which starts with {quoted(row.cells[0])}, has "
            f"{counted(len(row.cells), 'cell')}, but the table has {counted(width, 'column')}. "
            "Correct or remove that line.",
        )
    row.cells.extend([""] * (width - len(row.cells)))
