"""What each library's reader is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from indb_trees.model.model import Model

# The values of each categorical feature in the order of their codes, by the feature's position.
Categories = dict[int, list[object]]
ASK_FOR_FRAME = "Pass some rows of the DataFrame that it was trained on, with their dtypes, as `sample`."


@dataclass(frozen=True)
class ImportOptions:
    """What the user says about a model, besides the model itself."""

    inputs: list[str] | None
    # A DataFrame, an array or a sparse matrix, as the library's `predict` takes it.
    sample: Any

    @classmethod
    def checked(cls, inputs: Iterable[str] | None, sample: Any) -> ImportOptions:
        if isinstance(inputs, str):
            raise ValueError("`inputs` must be a list of names, and not one text.")
        if sample is not None:
            is_table = isinstance(sample, pd.DataFrame | np.ndarray) or sparse.issparse(sample)
            if not is_table or sample.ndim != 2 or not sample.shape[0]:
                raise ValueError("`sample` must be a pandas DataFrame, a 2-D array or a sparse matrix, with rows.")
        return cls(None if inputs is None else [str(name) for name in inputs], sample)

    @property
    def columns(self) -> list[str] | None:
        """The names of the sample's columns, if it is a DataFrame."""
        return [str(name) for name in self.sample.columns] if isinstance(self.sample, pd.DataFrame) else None

    @property
    def categories(self) -> Categories | None:
        """The sample's category columns, if it is a DataFrame."""
        if not isinstance(self.sample, pd.DataFrame):
            return None
        types = enumerate(self.sample.dtypes)
        return {j: type.categories.tolist() for j, type in types if isinstance(type, pd.CategoricalDtype)}

    def feature_names(self, stored: Sequence[str], count: int) -> list[str]:
        """Return the columns that a model's features are read from. `stored` is empty if the model has no names."""
        if self.sample is not None and self.sample.shape[1] != count:
            raise ValueError(f"it has {count} features, but `sample` has {self.sample.shape[1]} columns.")
        if stored and self.columns not in (None, list(stored)):
            raise ValueError(f"`sample` must have its features' names, in their order: {', '.join(stored)}.")
        names = self.inputs if self.inputs is not None else stored or [f"x{j}" for j in range(count)]
        names = [name.rstrip(" ") for name in names]
        if len(names) != count or len({name.lower() for name in names if name}) != count:
            raise ValueError(f"it needs {count} names in `inputs` that differ in more than their case.")
        return names


@dataclass(frozen=True)
class ImportedModel:
    """A model as a node table, with what is needed to compare it with the original."""

    model: Model
    categories: Categories
    # The library's own values, or its probabilities with a column for each class.
    predict: Callable[[Any], Any]
    # Turns an array, in which a category is its code, into rows that `predict` takes.
    library_rows: Callable[[NDArray[np.float64]], Any] = np.asarray
    takes_nan: bool = True


def decoded(codes: NDArray[np.float64], categories: Categories) -> NDArray[Any]:
    """Return the same rows, with each category's value in place of its code."""
    rows: NDArray[Any] = codes.astype(object) if categories else codes
    for feature, values in categories.items():
        rows[:, feature] = [code if np.isnan(code) else values[int(code)] for code in codes[:, feature]]
    return rows
