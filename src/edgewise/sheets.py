"""CSV files as spreadsheets save them: any usual separator, a title above the header, empty rows, decimal commas."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from edgewise.errors import InputError
from edgewise.files import AnyPath, read_text

_MOST_TITLE_ROWS = 30
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Sheet:
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Where each row is in the file."""

    def find(self, *patterns: str) -> str | None:
        """The column that the first matching pattern names, whatever its case, spaces and punctuation."""
        return next((column for pattern in patterns for column in self.columns if _names(pattern, column)), None)

    def texts(self, column: str) -> list[str]:
        index = self.columns.index(column)
        texts = [row[index].strip() if index < len(row) else "" for row in self.rows]
        if "" in texts:
            raise InputError(f"line {self.lines[texts.index('')]}: {column} is empty. Fill it in, or remove the row.")
        return texts

    def numbers(self, pattern: str, most: float, *, thousands: bool = True) -> NDArray[np.float64]:
        """A column of numbers of a size up to `most`. `thousands` is whether they can be that large."""
        column, *others = [column for column in self.columns if _names(pattern, column)]
        if others:
            raise InputError(f'both "{column}" and "{others[0]}" could be meant. Rename or remove one.')
        texts, numbers = self.texts(column), []
        commas = [text for text in texts if "," in text]
        if thousands and commas and all(map(_GROUPED.fullmatch, commas)):
            raise InputError(
                f'{column}: the comma in "{commas[0]}" could mark thousands or decimals. Write the numbers without one.'
            )
        for line, text in zip(self.lines, texts, strict=True):
            try:
                numbers.append(
                    float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("\N{DEGREE SIGN}"))
                )
            except ValueError:
                raise InputError(f'line {line}: {column} is "{text}". Write a plain number.') from None
            if not abs(numbers[-1]) <= most:
                raise InputError(
                    f"line {line}: {column} is {text}, and must be from {-most:g} to {most:g}. "
                    "Check the order of the columns."
                )
        return np.array(numbers)


def read_sheet(path: AnyPath, needed: Sequence[Sequence[str]], missing: str) -> Sheet:
    """The rows under the first one that names all the columns of any one of the `needed` lists of patterns."""
    text = read_text(path)
    try:
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for header in islice(reader, _MOST_TITLE_ROWS):
                if any(
                    all(any(_names(pattern, cell) for cell in header) for pattern in patterns) for patterns in needed
                ):
                    rows = ((reader.line_num, row) for row in reader)
                    return _sheet(
                        header, {line: row for line, row in rows if any(map(str.strip, row)) and row != header}
                    )
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: not valid CSV ({error}). Check its quotes.") from None
    raise InputError(f"it has {missing}. Add a header.")


def _sheet(header: list[str], rows: dict[int, list[str]]) -> Sheet:
    if not rows:
        raise InputError("it has a header and no rows. Add some.")
    for line, row in rows.items():
        if any(row[len(header) :]):
            raise InputError(
                f"line {line} has {len(row)} cells, and the header {len(header)}. "
                "Put quotes round a cell that holds the separator."
            )
    return Sheet([cell.strip() for cell in header], list(rows.values()), list(rows))


def _names(pattern: str, column: str) -> bool:
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]", "", column.casefold())))
