"""A result's unread rows as a DataFrame, an Arrow table or arrays, under the names that other drivers use."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from numbers import Integral
from typing import TYPE_CHECKING, Any

from indb_trees.engines.base.results import Fetched, Result
from indb_trees.errors import NotSupportedError, ProgrammingError, public, wrong_type

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow

_VECTOR_ROWS = 2048
_BATCH_ROWS = 1_000_000


class Frames(ABC):
    """The methods of a cursor that give many rows at once. The driver converts them where it can."""

    @abstractmethod
    def _reading(self) -> AbstractContextManager[Result]:
        """Give the block the result, and turn the driver's errors in it into ours."""

    @public
    def fetchdf(self, *, date_as_object: bool = False) -> pd.DataFrame:
        with self._reading() as result:
            frame: pd.DataFrame | None = result.converted("df", date_as_object=bool(date_as_object))
            return result.df() if frame is None else frame

    @public
    def fetch_df_chunk(self, vectors_per_chunk: int = 1, *, date_as_object: bool = False) -> pd.DataFrame:
        """Return the next rows, up to 2,048 for each vector. The frame is empty once there are none."""
        vectors = checked_count("vectors_per_chunk", vectors_per_chunk)
        with self._reading() as result:
            frame: pd.DataFrame | None = result.converted(
                "fetch_df_chunk", vectors_per_chunk=vectors, date_as_object=bool(date_as_object)
            )
            if frame is None:
                return Fetched(result.description, lambda: result.fetchmany(vectors * _VECTOR_ROWS)).df()
            return frame

    @public
    def fetchnumpy(self) -> dict[str, Any]:
        with self._reading() as result:
            arrays: dict[str, Any] | None = result.converted("fetchnumpy")
            if arrays is None:
                return {str(name): column.to_numpy() for name, column in result.df().items()}
            return arrays

    @public
    def to_arrow_table(self) -> pyarrow.Table:
        with self._reading() as result:
            return result.to_arrow_table()

    @public
    def to_arrow_reader(self, batch_size: int = _BATCH_ROWS) -> pyarrow.RecordBatchReader:
        size = checked_count("batch_size", batch_size, least=1)
        return self.to_arrow_table().to_reader(size)

    @public
    def fetch_polars(self) -> Any:
        import polars

        return polars.from_arrow(self.to_arrow_table())

    @public
    def torch(self) -> Any:
        return self._tensors("torch")

    @public
    def tf(self) -> Any:
        return self._tensors("tf")

    def _tensors(self, method: str) -> Any:
        with self._reading() as result:
            tensors = result.converted(method)
            if tensors is None:
                raise NotSupportedError(f"{method}() needs rows that the engine still holds. Use fetchnumpy().")
            return tensors

    fetch_df = fetchdf
    fetch_arrow_table = to_arrow_table
    arrow = fetch_record_batch = to_arrow_reader


def checked_count(name: str, value: object, least: int = 0) -> int:
    """Return the argument `name` as an int, or raise if it is no integer or is less than `least`."""
    if not isinstance(value, Integral):
        raise wrong_type(name, "an integer", value)
    if int(value) < least:
        raise ProgrammingError(f"{name} must be at least {least}, not {value}.")
    # No result that fits in memory has more rows, and the drivers take no larger number.
    return min(int(value), 2**40)
