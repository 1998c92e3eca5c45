"""Working out how a text table is laid out, from its first lines."""

import csv
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from torchgail.demos.columns import listed, recognise
from torchgail.errors import InputError, import_extra

_SAMPLE_LINES = 200
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DELIMITERS = (";", "\t", ",", "|", " ")
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class TextLayout:
    """How to read a table.

    Attributes:
        skipped: The number of lines above the first row of data.
        header: The column names, or None for a table that has none.
        first_row: The cells of the first row of data.
    """

    path: Path
    encoding: str
    delimiter: str
    decimal: str
    skipped: int
    header: list[str] | None
    first_row: list[str]

    def open(self) -> TextIO:
        return _open(self.path, self.encoding)


def find_layout(path: Path, *, has_header: bool) -> TextLayout:
    charsets = import_extra("chardet", "formats", "Reading CSV files")
    with path.open("rb") as file:
        encoding = charsets.detect(file.read(2**16), include_encodings=_ENCODINGS)["encoding"]
    with _open(path, encoding) as text:
        lines = list(islice(iter(lambda: text.readline(2**20), ""), _SAMPLE_LINES))
    splits = {delimiter: _split(lines, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(splits, key=lambda delimiter: _fit(splits[delimiter], has_header))
    rows = splits[delimiter]

    header = None
    if has_header:
        names_line = _header_line(rows)
        if names_line is None:
            raise InputError(
                f"expected a known format, or a table whose header has an `action` column, but "
                f"the file starts with {listed(lines[:1])}. For a table of observations alone, "
                "give the table of actions too (`actions`)."
            )
        header, start = rows[names_line], names_line + 1
        header = header[1:] if delimiter == " " and header[0] == "#" else header  # np.savetxt
    else:
        start = next((line for line, row in enumerate(rows) if _is_data(row)), len(rows))
    start = next((line for line in range(start, len(rows)) if any(rows[line])), len(rows))
    if start == len(rows):
        raise InputError(
            f"expected rows of plain numbers, but found none; the file starts with "
            f"{listed(lines[:2])}. Save one row of numbers a step."
        )
    decimal = _decimal_mark(rows, start, delimiter)
    return TextLayout(path, encoding, delimiter, decimal, start, header, rows[start])


def _open(path: Path, encoding: str) -> TextIO:
    return path.open(encoding=encoding, errors="replace")


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    def cells(line: str) -> list[str]:
        text = line.strip() if delimiter == " " else line
        try:
            return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:  # A long line makes one oversized cell under the wrong delimiter.
            return []

    return [[cell.strip() for cell in cells(line)] for line in lines]


def _fit(rows: list[list[str]], has_header: bool) -> tuple[bool, int]:
    """Rank a delimiter: it should reveal the header, and as many numbers as possible."""
    return has_header and _header_line(rows) is not None, sum(map(_count_numbers, rows))


def _count_numbers(row: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in row)


def _is_data(row: list[str]) -> bool:
    return 2 * _count_numbers(row) > sum(map(bool, row))


def _header_line(rows: list[list[str]]) -> int | None:
    """Find the widest row that names the actions, since a title may mention them too."""
    named = [line for line, row in enumerate(rows) if len(row) > 1 and "actions" in recognise(row)]
    return max(named, key=lambda line: sum(map(bool, rows[line])), default=None)


def _decimal_mark(rows: list[list[str]], start: int, delimiter: str) -> str:
    numbers = [
        (line, cell)
        for line, row in enumerate(rows[start:], start + 1)
        for cell in row
        if _NUMBER.fullmatch(cell)
    ]
    commas = [(line, cell) for line, cell in numbers if "," in cell]
    points = sum("." in cell for _, cell in numbers)
    if points > len(commas):
        return "."
    if delimiter == ";":
        return ","
    if commas and all(_COULD_BE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        line, cell = commas[0]
        raise InputError(
            f"line {line} holds {cell!r}, whose comma may mark decimals or thousands. "
            "Save the numbers with decimal points and no thousands separators."
        )
    return "," if commas else "."
