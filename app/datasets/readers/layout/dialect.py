"""A text file's CSV dialect: detecting its delimiter and quoting, and splitting lines by them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile
from typing import Any, NamedTuple

from app.datasets.context import HEAD_ROWS, Line, ReadContext, Row, is_blank
from app.datasets.inference.cells import NUMBER_LIKE, NUMBER_PATTERNS
from app.datasets.inference.dates import DATE_LIKE
from app.datasets.model_schema import name_key
from app.datasets.options import NO_DELIMITER, SPACES, WIDE_SPACES
from app.datasets.readers.layout.returns import has_lone_returns, rejoined_head

_HEAD_CELLS = 20_000
_NUMBER = r"[-+]?[0-9]+(?:[.,][0-9]+)?"
_SPACED_NUMBERS = re.compile(rf"\s*{_NUMBER}(?: +{_NUMBER})+\s*")
_NUMBER_OR_DATE = re.compile(rf"{_NUMBER}$|(?!.* ){NUMBER_PATTERNS['.']}|{DATE_LIKE}")


class BrokenQuote(NamedTuple):
    """A row whose quotes do not pair up, split as if they were plain characters."""

    line: Line
    is_unclosed: bool
    """Whether the text ended inside the quotes, so that more text might close them."""


class Dialect(NamedTuple):
    delimiter: str
    quote: str | None = '"'

    def split(self, lines: Sequence[str], first: int = 1) -> Iterator[Line | BrokenQuote]:
        """The rows in these lines, of which the first has the number `first`."""
        delimiter = "\t" if self.delimiter == WIDE_SPACES else self.delimiter
        done = 0
        while done < len(lines):
            start = done
            rest = map(lines.__getitem__, range(start, len(lines)))
            is_spaced = self.delimiter in (SPACES, WIDE_SPACES)
            reader = self._reader(map(self._unpadded, rest) if is_spaced else rest, delimiter)
            try:
                for cells in reader:
                    yield Line(first + done, cells)
                    done = start + reader.line_num
            except csv.Error as error:
                if "field limit" in str(error):
                    raise
                line, is_unclosed = self._unpadded(lines[done]), "end of data" in str(error)
                yield self._repaired(line, first + done, delimiter, is_unclosed)
                done += 1

    def head(self, lines: Sequence[str]) -> list[Line]:
        """The first non-blank rows. The lines may end in the middle of a row."""
        rows: list[Line] = []
        filled = cells = 0
        for row in self.split(lines):
            is_cut = isinstance(row, BrokenQuote) and row.is_unclosed and filled > 1
            if is_cut or filled == HEAD_ROWS or (cells > _HEAD_CELLS and filled > 20):
                break
            rows.append(line := row.line if isinstance(row, BrokenQuote) else row)
            if not is_blank(line.cells):
                filled, cells = filled + 1, cells + len(line.cells)
        if rows and has_lone_returns(lines[: rows[-1].number]):
            rows = rejoined_head(rows, lines)
        return [row for row in rows if not is_blank(row.cells)]

    def _unpadded(self, line: str) -> str:
        if self.delimiter == SPACES:
            return line.replace("\t", " ").strip() + "\n"
        if self.delimiter == WIDE_SPACES:
            return re.sub(r"\s{2,}", "\t", line.strip()) + "\n"
        return line

    def _reader(self, lines: Iterator[str], delimiter: str, escape: str | None = None) -> Any:
        return csv.reader(
            lines,
            delimiter=delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=escape,
            skipinitialspace=True,
            strict=True,
        )

    def _repaired(
        self, line: str, number: int, delimiter: str, is_unclosed: bool
    ) -> Line | BrokenQuote:
        """Allow for spaces after a closing quote, and for quotes escaped with a backslash."""
        unpadded = re.sub(rf"(?<={self.quote}) +(?={re.escape(delimiter)}|\s*$)", "", line)
        for escape in (None, "\\"):
            with suppress(csv.Error):
                return Line(number, next(self._reader(iter([unpadded]), delimiter, escape)))
        return BrokenQuote(Line(number, line.rstrip("\r\n").split(delimiter)), is_unclosed)


def sniff(lines: Sequence[str], context: ReadContext) -> Dialect:
    """The dialect of a file that starts with these lines. The user's options come first."""
    options = context.options
    quote = None if options.quote == "none" else options.quote or '"'
    names = map(name_key, context.expected.columns if context.expected else ())
    is_one_column = bool(lines) and name_key(lines[0]).strip('"') in names
    delimiter = options.delimiter or NO_DELIMITER
    is_guessed = not (options.delimiter or is_one_column)
    if options.quote is None and _may_quote_singly(lines, context):
        single = Dialect(_guess_delimiter(lines, "'") if is_guessed else delimiter, "'")
        if _has_quoted_cells(lines[:HEAD_ROWS], single):
            return single
    if is_guessed:
        delimiter = _guess_delimiter(lines, quote)
    if is_guessed and delimiter == "\t" and _tabs_align(lines, quote):
        delimiter = WIDE_SPACES
    if options.quote is None and _quotes_are_text(lines, delimiter):
        quote = None
    return Dialect(delimiter, quote)


def split_lines(data: bytes) -> list[str]:
    return io.StringIO(data.decode(), newline="").readlines()


def _guess_delimiter(lines: Sequence[str], quote: str | None) -> str:
    """The delimiter that gives the most lines the same number of cells."""
    lines = list(dropwhile(lambda line: line.startswith("# "), lines)) or lines
    text = "".join(lines[:HEAD_ROWS])
    name, *cells = [line.strip() for line in lines[:HEAD_ROWS] if line.strip()] or [""]
    if cells and not re.search("[,;\t|]|  ", name) and all(map(_NUMBER_OR_DATE.match, cells)):
        return NO_DELIMITER  # The commas and spaces are within numbers or dates.
    # Under a single name, commas that all have a space after them may well be those of sentences.
    is_named_prose = name.isidentifier() and not re.search(r",\S", text)
    best, best_score = NO_DELIMITER, (0.0, False)
    for delimiter in ("\t", ";", ",", "|", SPACES, WIDE_SPACES):
        is_spaces = delimiter in (SPACES, WIDE_SPACES)
        # Spaces must beat a real delimiter by separating numbers that it leaves together.
        if delimiter in text and not (is_spaces and best_score[1] and best != SPACES):
            with suppress(csv.Error):
                rows = [row.cells for row in Dialect(delimiter, quote).head(lines)]
                if not rows:
                    return delimiter
                is_loose = is_spaces or (is_named_prose and delimiter == ",")
                score = _agreement(rows, delimiter, may_be_prose=is_loose)
                last = next((row for row in reversed(rows) if len(row) > 1), [])
                is_clean = not any(map(_SPACED_NUMBERS.fullmatch, last))
                if score and (score, is_clean) > best_score:
                    best, best_score = delimiter, (score, is_clean)
    return best


def _agreement(rows: list[Row], delimiter: str, may_be_prose: bool) -> float:
    """The share of rows that have the usual width; 0 if they do not look like a table."""
    split = [index for index, row in enumerate(rows) if len(row) > 1]
    if not split:
        return 0
    table = rows[split[0] : split[-1] + 1]
    widths = Counter(len(rows[index]) for index in split)
    usual = max(widths, key=lambda width: (widths[width], width))
    # Rows may leave out their empty last cells.
    ragged = sum(n for width, n in widths.items() if width != usual and width <= len(table[0]))
    if len(table) * 3 < len(rows) or (len(table) == 1 and split[0] > 0):
        return 0
    if may_be_prose:
        # Sentences have spaces too: ask for numbers, or for several rows without an exception.
        agreeing: float = widths[usual] + (len(table[0]) == usual - 1)
        last = next(row for row in reversed(table) if len(row) == usual)
        if split[0] == 1 and rows[0][0].isidentifier() and _count_numbers(table[0]) == 1:
            return 0  # A name above cells such as "room 12".
        numbers = _count_numbers(last)
        is_table = (
            agreeing == len(rows) > 3
            or (delimiter == WIDE_SPACES and agreeing > 0.7 * len(rows))
            or (numbers > 0 and agreeing > (0.6 if numbers == usual else 0.8) * len(table))
        )
    else:
        agreeing = widths[usual] + 0.7 * ragged
        is_table = agreeing >= 0.6 * len(table) or len(split) == len(rows)
    return agreeing / len(rows) if is_table else 0


def _count_numbers(row: Row) -> int:
    return sum(bool(re.match(NUMBER_LIKE, cell)) for cell in row)


def _may_quote_singly(lines: Sequence[str], context: ReadContext) -> bool:
    """Whether some cell may start with ', and none with ". A model may have learnt the marks."""
    text = "".join(lines[:HEAD_ROWS])
    if "'" not in text or re.search(r'(?m)(?:^|[,;\t|])"', text):
        return False
    expected = context.expected
    known = chain(expected.columns, *(expected.categories or {}).values()) if expected else ()
    return not any(re.fullmatch("'.*'", str(label)) for label in known)


def _has_quoted_cells(lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether most lines have a cell in single quotes, or need them to be equally wide."""
    edge = re.escape(dialect.delimiter)
    cell = re.compile(rf"(?:^|{edge}) *'[^']*' *(?:{edge}|\s*$)")
    quoted = [line for line in lines if "'" in line and cell.search(line)]
    if len(quoted) * 2 > len(lines) or not quoted:
        return bool(quoted)
    return _count_widths(dialect, lines) < _count_widths(dialect._replace(quote=None), lines)


def _count_widths(dialect: Dialect, lines: Sequence[str]) -> int:
    return len({len(row.cells) for row in dialect.head(lines)} - {1})


def _tabs_align(lines: Sequence[str], quote: str | None) -> bool:
    """Whether the rows are equally wide only if a run of tabs counts as one."""
    if not any("\t\t" in line.strip() for line in lines[:HEAD_ROWS]):
        return False
    tabs, runs = Dialect("\t", quote), Dialect(WIDE_SPACES, quote)
    return _count_widths(tabs, lines) > _count_widths(runs, lines) == 1


def _quotes_are_text(lines: Sequence[str], delimiter: str) -> bool:
    """Whether this is TSV with equally wide lines whose quotes do not pair up."""
    filled = [line for line in lines if line.strip()]
    if delimiter != "\t" or len({line.count("\t") for line in filled}) > 1:
        return False
    quoted = [line for line in filled if '"' in line]
    return any(isinstance(next(Dialect("\t").split([line])), BrokenQuote) for line in quoted)
