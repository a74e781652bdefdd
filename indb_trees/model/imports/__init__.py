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
from indb_trees.model.imports.translation import Facts, Translation
from indb_trees.model.model import Model

_READERS = {"sklearn": from_sklearn, "xgboost": from_xgboost, "lightgbm": from_lightgbm}


def imported(fitted: object, inputs: Iterable[str] | None, sample: object = None) -> Model:
    """Translate a fitted model or a saved file, and check the result against the library's own predictions."""
    path = Path(fitted) if isinstance(fitted, str | os.PathLike) else None
    shown = f"file {path}" if path else type(fitted).__name__
    try:
        facts = Facts.given(inputs, sample)
        translation = _from_file(path, facts) if path else _from_object(fitted, facts)
        check(translation, facts.sample)
    except Error:
        raise
    except Exception as error:  # each library has errors of its own
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise Error(f"The {shown} cannot be imported: {cause}") from error
    return translation.model


def _from_object(fitted: object, facts: Facts) -> Translation:
    for kind in type(fitted).__mro__:
        if read := _READERS.get(kind.__module__.partition(".")[0]):
            return read(fitted, facts)
    raise Error(f"A {type(fitted).__name__} is not a model of scikit-learn, XGBoost or LightGBM.")


def _from_file(path: Path, facts: Facts) -> Translation:
    content = path.read_bytes()
    if content.startswith(b"{"):
        return from_xgboost_file(content, facts)
    if content.startswith(b"tree"):
        return from_lightgbm_file(content, facts)
    raise Error(
        f"{path} is not XGBoost's JSON or UBJSON, nor LightGBM's text, from save_model. "
        "A pickle could run any code, so none is opened."
    )
