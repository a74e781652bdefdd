"""The result of one of the user's statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow

Row = tuple[Any, ...]


class Convertible(Protocol):
    """Rows that an engine can convert all at once, from its own types."""

    def df(self) -> pd.DataFrame: ...

    def to_arrow_table(self) -> pyarrow.Table: ...


class Result(Convertible, Protocol):
    """The unread rows of a statement."""

    # As in PEP 249.
    description: Any
    # How many rows the statement changed or returns, or -1 if that is not known.
    rowcount: int = -1

    def fetchmany(self, size: int) -> list[Row]: ...

    def fetchall(self) -> list[Row]: ...

    def finish(self) -> None:
        """Run a streamed statement to its end, so that its errors show."""
        return

    def converted(self, method: str, **options: object) -> Any:
        """Return the unread rows through a method of the driver's, such as `fetchnumpy`, or None if it cannot."""
        return None


class Fetched(Result):
    """A result that no longer depends on the connection's state. `fetch` is called when the first row is wanted."""

    def __init__(
        self,
        description: Any = None,
        fetch: Callable[[], Iterable[Row]] = list,
        whole: Convertible | None = None,
        rowcount: int = -1,
    ) -> None:
        self.description = description
        self.rowcount = rowcount
        self._fetch = fetch
        # It has all the rows, so it serves only until some are fetched.
        self._whole = whole
        self._rows: Iterator[Row] | None = None

    def _unread(self) -> Iterator[Row]:
        if self._rows is None:
            self._rows = iter(self._fetch())
            self._whole = None
        return self._rows

    def _names(self) -> list[str]:
        return [column[0] for column in self.description or ()]

    def fetchmany(self, size: int) -> list[Row]:
        return list(islice(self._unread(), size))

    def fetchall(self) -> list[Row]:
        return list(self._unread())

    def df(self) -> pd.DataFrame:
        import pandas as pd

        if self._whole is not None:
            return self._whole.df()
        return pd.DataFrame.from_records(self.fetchall(), columns=self._names(), coerce_float=True)

    def to_arrow_table(self) -> pyarrow.Table:
        import pyarrow

        if self._whole is not None:
            return self._whole.to_arrow_table()
        names = self._names()
        columns = _transposed(self.fetchall(), len(names))
        try:
            return pyarrow.table([pyarrow.array(values) for values in columns], names=names)
        except (pyarrow.ArrowException, OverflowError) as error:
            raise DataError(f"Arrow cannot hold these rows. Cast the column to text. ({error})") from None


def frame_of(columns: Sequence[Column], values: Iterable[Any]) -> pd.DataFrame:
    """Return a DataFrame of the values of each column. They decide only whether its type takes NULLs."""
    import pandas as pd

    return pd.DataFrame({column.name: _series(column, cells) for column, cells in zip(columns, values, strict=True)})


def frame_of_rows(columns: Sequence[Column], rows: Sequence[Row]) -> pd.DataFrame:
    """Return `frame_of` the same values, given row by row."""
    return frame_of(columns, _transposed(rows, len(columns)))


def _transposed(rows: Sequence[Row], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) if rows else [()] * width


def _series(column: Column, values: Any) -> pd.Series[Any]:
    import pandas as pd

    if column.family is Family.BOOLEAN:
        nullable, plain = "boolean", "bool"
    elif column.is_integer:
        nullable, plain = ("Int32", "int32") if column.type == "INTEGER" else ("Int64", "int64")
    elif column.family is Family.NUMBER:
        return pd.Series(values, dtype=float)
    else:
        return pd.Series(values, dtype=None if len(values) else object)
    series: pd.Series[Any] = pd.Series(values, dtype=nullable)
    return series if series.hasnans else series.astype(pd.api.types.pandas_dtype(plain))
