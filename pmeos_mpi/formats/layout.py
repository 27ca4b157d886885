"""Finds a text table's separator, header and first row from its opening lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)([ed][-+−]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?!(DIV/0|VALUE|REF|NUM|NULL)!|NAME\?|N/A)")  # but not a spreadsheet's error
_OTHER_SPACE = re.compile(r"[^\S ]")
_OPENING_ROWS = 24


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of spaces and tabs
    width: int
    header: list[str]  # empty if there is none
    preamble: list[str]  # every line above the first row


def column_key(name: str) -> str:
    """What is left of a column's name once letter case and spacing are ignored."""
    return "_".join(name.casefold().replace("-", " ").split())


def prepared(line: str, separator: str) -> str:
    """The line as the csv module needs it: without comments, and with one kind of white space."""
    if _COMMENT.match(line):
        return ""
    return _OTHER_SPACE.sub(" ", line).partition(" #")[0].strip() if separator == " " else line


def trimmed(cells: Iterable[str]) -> list[str]:
    """Without stray spaces, and without the empty cells that trailing separators leave."""
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def _split(line: str, separator: str) -> list[str]:
    line = prepared(line.lstrip("# "), separator)
    if '"' not in line:
        return trimmed(line.split(separator.strip(" ") or None))
    return trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))


def count_numbers(cells: list[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _separator(lines: list[str]) -> str:
    """Decided by the later lines, which titles do not reach."""
    bare = [re.sub(r'"[^"]*"', "x", line) if '"' in line else line for line in lines]
    rows = bare[len(bare) // 2 :]
    for separator in "\t;|,":
        if 2 * sum(separator in row.lstrip() for row in rows) <= len(rows):
            continue
        numbers_only = all(count_numbers(row.split()) == len(row.split()) for row in rows)
        headers = [line for line in bare if separator in line and not count_numbers(_split(line, " "))]
        if separator == "," and numbers_only and (" " in rows[-1].strip() or not headers):
            continue  # decimal commas
        if separator == "\t":
            # Tabs that only align columns come mixed with spaces, or in runs that the header lacks.
            cells = [_split(row, "\t") for row in rows]
            named = len(_split(headers[0], " ")) if headers else 0
            mixed = numbers_only and any(" " in cell for row in cells for cell in row)
            if mixed or (any("" in row for row in cells) and not headers) or 0 < named < max(map(len, cells)):
                return " "
        return separator
    return " "


def find_layout(lines: Iterable[str], expect: Collection[str]) -> Layout | None:
    """None if there is nothing but comments and empty lines."""
    opening: list[str] = []
    filled: list[int] = []
    for line in lines:
        if re.search(r"[^\s,;]", line) and not _COMMENT.match(line):
            filled.append(len(opening))
        opening.append(line.rstrip("\n"))
        if len(filled) == _OPENING_ROWS:
            break
    if not filled:
        return None
    separator = _separator([opening[index] for index in filled])
    rows = {index: _split(line, separator) for index, line in enumerate(opening) if line.strip()}
    widths = Counter(len(rows[index]) for index in reversed(filled[len(filled) // 2 :]))
    width = widths.most_common(1)[0][0] if separator == " " else max(widths)

    def is_data(row: list[str]) -> bool:
        return len(row) == width and 2 * count_numbers(row) >= width

    first = next((index for index in filled if is_data(rows[index])), len(opening))
    wanted = {column_key(name) for name in expect}
    ranked = []
    for index, row in rows.items():
        if index >= first:
            break
        if separator == " " and width == 1:
            row = [" ".join(row)]
        elif len(row) == width - 1 and opening[index].startswith('"'):
            row = ["", *row]  # R leaves its row names without a heading
        known = len(wanted.intersection(map(column_key, row)))
        fits = len(row) == width or (len(row) > width and separator != " ")
        if known > (0 if fits else 1) or (fits and not count_numbers(row)):
            # Titles are above a header, and units or rows of text below it.
            order = index if width == 1 or separator == " " or index not in filled else -index
            ranked.append((known, index in filled, sum(map(bool, row)), order, index, row))
    if ranked:
        *_, index, header = max(ranked)
        start = next((later for later in filled if later > index), len(opening))
        if index not in filled and first < len(opening) and not wanted:
            start = first  # a comment was only a guess at the header
        return Layout(separator, len(header), header, opening[:start])
    return Layout(separator, width, [], opening[: first if first < len(opening) else filled[0]])
