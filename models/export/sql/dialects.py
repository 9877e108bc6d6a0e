"""All that differs between the SQL engines."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import ClassVar, Literal

from models.core.messages import shown
from models.export.form import cannot_export
from models.export.names import shortened
from models.export.sql.nesting import grouped, search

DialectName = Literal["sqlite", "postgres", "duckdb"]
SelectList = Callable[[Sequence[str]], str]
"""From a way to read each of the subquery's results, to the columns that the statement adds."""

_UNPRINTABLE = re.compile(r"[\x00-\x1f\\]")
_HAS_TIME_ZONE = "':[0-9.: ]*[^0-9.: ]'"
_LONG_QUERY = 20_000


class Dialect(ABC):
    title: ClassVar[str]
    max_columns: ClassVar[float] = math.inf
    max_name_bytes: ClassVar[int | None] = None
    holds_nul: ClassVar[bool] = True
    double: ClassVar[str]
    exact_collation: ClassVar[str]
    extremes: ClassVar[tuple[str, str]] = ("least", "greatest")
    step: ClassVar[str] = "{name} AS ({select})"
    """A common table expression whose columns are computed once, however often they are read."""

    def number(self, value: float) -> str:
        return self._finite(float(value)) if value == value else f"CAST(NULL AS {self.double})"

    def string(self, text: str) -> str:
        if _UNPRINTABLE.search(text):
            return self._escaped(text)
        return "'" + text.replace("'", "''") + "'"

    def identifier(self, name: str) -> str:
        if not name or "\0" in name:
            raise cannot_export(f"SQL cannot have the name {shown(name)}. Rename it, or use ONNX.")
        return '"' + name.replace('"', '""') + '"'

    def name_key(self, name: str) -> object:
        """Equal for names that the engine takes as one: here, whatever the case of A to Z."""
        return name.encode().lower()

    def as_number(self, cell: str) -> str:
        return f"CAST({cell} AS {self.double})"

    @abstractmethod
    def as_seconds(self, cell: str) -> str:
        """A date or time as seconds since 1970. One with no time zone is in UTC."""

    @abstractmethod
    def element(self, table: Sequence[float], position: str) -> str: ...

    def sum_of_trees(self, trees: Sequence[str]) -> str:
        return grouped(trees, "({})", "\n    + ")

    def statement(self, table: str, query: str, results: Sequence[str], added: SelectList) -> str:
        """Runs the query, whose last step is `answer`, for each row `t` of the table."""
        columns = added([f"p.{result}" for result in results])
        return (
            f"SELECT t.*,\n{columns}\nFROM {table} AS t, LATERAL (\n"
            f"{query}\nSELECT * FROM answer\n) AS p\n"
        )

    @abstractmethod
    def _finite(self, value: float) -> str:
        """A literal that is a double, and exactly this one."""

    @abstractmethod
    def _escaped(self, text: str) -> str: ...


class Sqlite(Dialect):
    title = "SQLite"
    max_columns = 2000
    double = "REAL"
    exact_collation = "BINARY"
    extremes = ("min", "max")
    step = "{name} AS ({select} LIMIT -1 OFFSET 0)"

    def as_number(self, cell: str) -> str:
        # A cast alone would turn any word into 0.
        return f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) END"

    def as_seconds(self, cell: str) -> str:
        from_text = f"round((julianday({cell}) - 2440587.5) * 86400000) / 1000"
        return f"coalesce({self.as_number(cell)}, {from_text})"

    def element(self, table: Sequence[float], position: str) -> str:
        return search(position, [*map(str, range(len(table)))], [*map(self.number, table)])

    def statement(self, table: str, query: str, results: Sequence[str], added: SelectList) -> str:
        """SQLite has no LATERAL, but the argument of `json_each` can read the row."""
        columns = added([f"json_extract(p.value, '$[{at}]')" for at in range(len(results))])
        # `quote` keeps all of a double's digits, which `json_array` does not.
        items = grouped([f"quote({result})" for result in results], "({})", " || ',' || ")
        return (
            f"SELECT t.*,\n{columns}\nFROM {table} AS t, json_each((\n"
            f"{query}\nSELECT '[[' || {items} || ']]' FROM answer\n)) AS p\n"
        )

    def _finite(self, value: float) -> str:
        # SQLite's parser can round the shortest spelling of a double to its neighbour.
        return repr(value) if Decimal(repr(value)) == value else f"{value:.17e}"

    def _escaped(self, text: str) -> str:
        return f"CAST(x'{text.encode().hex()}' AS TEXT)"


class Postgres(Dialect):
    title = "Postgres"
    max_columns = 1664
    max_name_bytes = 63
    holds_nul = False
    double = "float8"
    exact_collation = '"C"'
    step = "{name} AS MATERIALIZED ({select})"

    def name_key(self, name: str) -> object:
        return shortened(name, self.max_name_bytes)

    def as_seconds(self, cell: str) -> str:
        return (
            f"CAST(CASE WHEN CAST({cell} AS TEXT) ~ {_HAS_TIME_ZONE} "
            f"THEN extract(epoch FROM CAST({cell} AS timestamptz)) "
            f"ELSE extract(epoch FROM CAST({cell} AS timestamp)) END AS float8)"
        )

    def element(self, table: Sequence[float], position: str) -> str:
        return f"('{{{','.join(map(repr, table))}}}'::float8[])[{position}::int + 1]"

    def statement(self, table: str, query: str, results: Sequence[str], added: SelectList) -> str:
        if len(query) > _LONG_QUERY:
            # Postgres compiles a query that it expects to cost much, which for a large model takes
            # far longer than running it. Each of these true conditions makes it expect fewer rows.
            always = " AND ".join(f"num_nulls(t.*) / {divisor} = 0" for divisor in range(2, 6))
            table = f"(SELECT * FROM {table} AS t WHERE {always} OFFSET 0)"
        return super().statement(table, query, results, added)

    def _finite(self, value: float) -> str:
        return f"'{value!r}'::float8"

    def _escaped(self, text: str) -> str:
        if "\0" in text:
            raise cannot_export(
                f"Postgres cannot hold the NUL in {shown(text)}. Use another dialect, or ONNX."
            )
        escaped = _UNPRINTABLE.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
        return "E'" + escaped.replace("'", "''") + "'"


class DuckDb(Dialect):
    title = "DuckDB"
    double = "DOUBLE"
    exact_collation = '"C"'

    def as_seconds(self, cell: str) -> str:
        return (
            f"CASE WHEN regexp_matches(CAST({cell} AS TEXT), {_HAS_TIME_ZONE}) "
            f"THEN epoch(CAST({cell} AS TIMESTAMPTZ)) ELSE epoch(CAST({cell} AS TIMESTAMP)) END"
        )

    def element(self, table: Sequence[float], position: str) -> str:
        return f"CAST('[{','.join(map(repr, table))}]' AS DOUBLE[])[{position}::INTEGER + 1]"

    def sum_of_trees(self, trees: Sequence[str]) -> str:
        # Its planner reads all that lies below each + again.
        return "list_sum([" + ",\n    ".join(trees) + "])"

    def _finite(self, value: float) -> str:
        text = repr(value)
        return text if "e" in text else f"{text}e0"

    def _escaped(self, text: str) -> str:
        return f"decode(from_hex('{text.encode().hex()}'))"


DIALECTS: dict[DialectName, Dialect] = {
    "sqlite": Sqlite(),
    "postgres": Postgres(),
    "duckdb": DuckDb(),
}
