"""Text: JSON, and tables with or without a header."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from io import TextIOWrapper
from itertools import islice
from typing import Any, NamedTuple

from torchgail.demos import limits
from torchgail.demos.limits import SizeBudget
from torchgail.demos.names import names_actions, recognise
from torchgail.demos.readers.source import LazyColumns, NoStepsError, Piece
from torchgail.errors import InputError, import_extra, listed
from torchgail.spaces import one_line

Opener = Callable[[], Any]  # Gives the file's bytes, expanded if they were compressed.

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DELIMITERS = [";", "\t", ",", "|", " "]
_NUMBERS = re.compile(r"[-+−\s.,;|\"\[\]]*\d[-+−\d\s.,;|\"\[\]eE]*")
_HEAD_LINES = 200
_BLOCK_CELLS = 200_000
_JSON_GROWTH = 4  # Python's numbers and lists take about this many times their text.


def open_text(opener: Opener) -> TextIOWrapper:
    charsets = import_extra("chardet", "formats", "Reading text files")
    with opener() as file:
        encoding = charsets.detect(file.read(2**16), include_encodings=_ENCODINGS)["encoding"]
    return TextIOWrapper(opener(), encoding, errors="replace")


def is_json(opener: Opener) -> bool:
    with open_text(opener) as text:
        return bool(re.match(r"\s*(\{|\[\s*[\[{\]])", text.read(2**12)))


def read_json(opener: Opener) -> Any:
    """Return the one document, or the list of them in JSON Lines."""
    SizeBudget().spend(_JSON_GROWTH * _length(opener), "the text")
    with open_text(opener) as file:
        text, decoder, space = file.read(), json.JSONDecoder(), re.compile(r"\s*")
    documents, end = [], 0
    while (start := space.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        document, end = decoder.raw_decode(text, start)
        documents.append(document)
    return documents[0] if len(documents) == 1 else documents


class _Line(NamedTuple):
    number: int
    delimiter: str
    cells: list[str]


def table_pieces(opener: Opener, budget: SizeBudget) -> Iterator[Piece]:
    """Yield a table a block of rows at a time. Cells that are not plain numbers stay text."""
    if budget.reads_all:
        budget.foresee(_length(opener), "the text")
    with open_text(opener) as text:
        top, has_header = _top_line(
            list(islice(iter(partial(text.readline, 2**20), ""), _HEAD_LINES))
        )
    names: list[Any] = (
        top.cells if has_header else list(range(len(top.cells) - (not top.cells[-1])))
    )
    first = top.number + has_header
    for block in _blocks(opener, first, top.delimiter, len(names)):
        if has_header and block[len(names) // 2].dtype.kind == "O":  # Joined files repeat it.
            block = block[(block.iloc[:, : len(names)].fillna("") != names).any(axis=1)]
        if block.empty:
            continue
        budget.spend(8 * block.size, "the table")
        place = partial(_line_of, block.index + first)
        if (surplus := block[len(names)].notna().to_numpy()).any():
            raise InputError(
                f"{place(surplus.argmax())} has more than the expected {len(names)} cells. "
                "Correct the row; decimal commas need quotes or semicolons."
            )
        yield Piece(LazyColumns(names, partial(_cells, block, names)), place)


def _top_line(lines: list[str]) -> tuple[_Line, bool]:
    """Find the header among any titles, or else the first row. Tells whether it is a header."""
    mentions = (_split(i, x) for i, x in enumerate(lines) if re.search("ac[ts]", x, re.IGNORECASE))
    if headers := [x for x in mentions if len(x.cells) > 1 and names_actions(x.cells)]:
        return max(
            headers, key=lambda x: (len(recognise(x.cells)), x.delimiter != " ", len(x.cells))
        ), True
    first = next((_split(i, x) for i, x in enumerate(lines) if _NUMBERS.fullmatch(x)), None)
    if first is None:
        raise NoStepsError(
            "expected a known format, or a table with an `action` column, but the file starts "
            f"with {listed(lines[:2])}. Save one row of numbers a step."
        )
    if (
        first.cells[1:]
        and first.cells == list(map(str, range(len(first.cells))))
        and "." in "".join(lines)
    ):
        raise InputError(
            f"line {first.number + 1} counts 0, 1, ..., so it may be a header or a step. If "
            "pandas wrote the table, save it with header=False; if it is a step, write 0.0."
        )
    above = _split(first.number - 1, lines[first.number - 1]) if first.number else None
    return (above, True) if above and len(above.cells) == len(first.cells) else (first, False)


def _split(number: int, line: str) -> _Line:
    sniffer, line = csv.Sniffer(), line.strip("\r\n #")  # np.savetxt starts a header with #.
    sniffer.preferred = _DELIMITERS
    try:
        delimiter = sniffer.sniff(line[:2000], "".join(_DELIMITERS)).delimiter
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # One column.
        delimiter, cells = ";", [line]
    return _Line(number, delimiter, [cell.strip() for cell in cells])


def _blocks(opener: Opener, skipped: int, delimiter: str, width: int) -> Iterator[Any]:
    pandas = import_extra("pandas", "formats", "Reading CSV files")
    with open_text(opener) as text:
        for _ in range(skipped):
            text.readline()
        try:
            for block in pandas.read_csv(
                text,
                sep=r"\s+" if delimiter == " " else delimiter,
                # With a spare column, a row of too many cells is seen and not silently shifted.
                names=range(width + 1),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=max(1, _BLOCK_CELLS // width),
            ):
                if not isinstance(block.index, pandas.RangeIndex):
                    raise pandas.errors.ParserError("the first row has more")
                yield block.dropna(how="all") if block[0].hasnans else block
        except pandas.errors.ParserError as error:
            raise InputError(
                f"expected {width} cells in every row; counting from line {skipped + 1}, the "
                f"parser reports: {one_line(error)}. Correct that row."
            ) from error


def _cells(block: Any, names: list[Any], name: Any) -> Any:
    return block[names.index(name)].to_numpy(copy=True)


def _line_of(lines: Any, row: int) -> str:
    return f"line {lines[row] + 1}"


def _length(opener: Opener) -> int:
    """Count the bytes, as far as the limit, without keeping them."""
    with opener() as file:
        file.seek(limits.MAX_BYTES + 1)
        return int(file.tell() if file.read(1) else file.seek(0, 2))
