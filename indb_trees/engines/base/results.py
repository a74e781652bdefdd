"""The result of one of the user's statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

from indb_trees.engines.base.dialect import Column, Family
from indb_trees.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow

Row = tuple[Any, ...]


class Whole(Protocol):
    """All the rows, in the engine's own types."""

    def df(self) -> pd.DataFrame: ...

    def to_arrow_table(self) -> pyarrow.Table: ...


class Result(Whole, Protocol):
    # As in PEP 249.
    description: Any
    # How many rows the statement changed or returns, or -1 if that is not known.
    rowcount: int = -1

    def fetchmany(self, size: int) -> list[Row]: ...

    def fetchall(self) -> list[Row]: ...

    def finish(self) -> None:
        """Run a streamed statement to its end, so that its errors show."""

    def converted(self, method: str, **options: object) -> Any:
        """The unread rows from a method of DuckDB's own, such as `fetchnumpy`. None if it does not have them."""
        return None


# Runs SQL with parameters.
Send = Callable[[str, Any], Result]


class Fetched(Result):
    """A result that no longer depends on the connection."""

    def __init__(
        self,
        description: Any = None,
        fetch: Callable[[], Iterable[Row]] = list,
        whole: Whole | None = None,
        rowcount: int = -1,
    ) -> None:
        self.description, self.fetch, self.whole, self.rowcount = description, fetch, whole, rowcount

    @cached_property
    def _rows(self) -> Iterator[Row]:
        return iter(self.fetch())

    @property
    def _unread(self) -> Whole | None:
        return None if "_rows" in vars(self) else self.whole

    def fetchmany(self, size: int) -> list[Row]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[Row]:
        return list(self._rows)

    def df(self) -> pd.DataFrame:
        import pandas as pd

        if self._unread is not None:
            return self._unread.df()
        names: list[str] = [column[0] for column in self.description or ()]
        return pd.DataFrame.from_records(self.fetchall(), columns=names, coerce_float=True)

    def to_arrow_table(self) -> pyarrow.Table:
        import pyarrow

        if self._unread is not None:
            return self._unread.to_arrow_table()
        names = [column[0] for column in self.description or ()]
        columns = list(zip(*self.fetchall(), strict=True)) or [()] * len(names)
        try:
            return pyarrow.table([pyarrow.array(values) for values in columns], names=names)
        except (pyarrow.ArrowException, OverflowError) as error:
            raise DataError(f"Arrow cannot hold these rows. Cast the column to text. ({error})") from None

    def finish(self) -> None:
        return


def frame_of(columns: Sequence[Column], values: Iterable[Any]) -> pd.DataFrame:
    """From the values of each column. Its type does not depend on them, but for taking NULLs if there are any."""
    import pandas as pd

    def typed(column: Column, own: Any) -> pd.Series[Any]:
        if not (column.is_integer or column.family is Family.BOOLEAN):
            return pd.Series(own, dtype=float if column.family is Family.NUMBER else None if len(own) else object)
        plain = {"INTEGER": "int32", "BOOLEAN": "bool"}.get(column.type, "int64")
        series: pd.Series[Any] = pd.Series(own, dtype={"bool": "boolean"}.get(plain, plain.title()))
        return series if series.hasnans else series.astype(pd.api.types.pandas_dtype(plain))

    return pd.DataFrame({column.name: typed(column, own) for column, own in zip(columns, values, strict=True)})
