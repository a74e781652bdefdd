"""Models that other libraries trained, as node tables that score as those libraries do."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from indb_trees.errors import Error
from indb_trees.model.imports.checking import check
from indb_trees.model.imports.from_lightgbm import from_lightgbm, from_lightgbm_file
from indb_trees.model.imports.from_sklearn import from_sklearn
from indb_trees.model.imports.from_xgboost import from_xgboost, from_xgboost_file
from indb_trees.model.imports.translation import ImportedModel, ImportOptions
from indb_trees.model.model import Model

_READERS = {"sklearn": from_sklearn, "xgboost": from_xgboost, "lightgbm": from_lightgbm}


def imported(fitted: object, inputs: Iterable[str] | None, sample: object = None) -> Model:
    """Translate a fitted model or a saved file, and check the result against the library's own predictions."""
    path = Path(fitted) if isinstance(fitted, str | os.PathLike) else None
    shown = f"file {path}" if path else type(fitted).__name__
    try:
        given = ImportOptions.checked(inputs, sample)
        imported_model = _from_file(path, given) if path else _from_object(fitted, given)
        check(imported_model, given.sample)
    except Error:
        raise
    except Exception as error:  # each library has errors of its own
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise Error(f"The {shown} cannot be imported: {cause}") from error
    return imported_model.model


def _from_object(fitted: object, given: ImportOptions) -> ImportedModel:
    for kind in type(fitted).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in _READERS:
            return _READERS[library](fitted, given)
    raise Error(f"A {type(fitted).__name__} is not a model of scikit-learn, XGBoost or LightGBM.")


def _from_file(path: Path, given: ImportOptions) -> ImportedModel:
    content = path.read_bytes()
    if content.startswith(b"{"):
        return from_xgboost_file(content, given)
    if content.startswith(b"tree"):
        return from_lightgbm_file(content, given)
    raise Error(
        f"{path} is not XGBoost's JSON or UBJSON, nor LightGBM's text, from save_model. "
        "A pickle could run any code, so none is opened."
    )
