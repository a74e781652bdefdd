"""Models that other libraries trained, as node tables."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from indb_trees.errors import Error
from indb_trees.model.imports.from_lightgbm import from_lightgbm
from indb_trees.model.imports.from_sklearn import from_sklearn
from indb_trees.model.imports.from_xgboost import from_xgboost
from indb_trees.model.model import Model

_READERS = {"sklearn": from_sklearn, "xgboost": from_xgboost, "lightgbm": from_lightgbm}


def imported(fitted: object, inputs: Sequence[str] | None) -> Model:
    if isinstance(fitted, str | os.PathLike):
        fitted = _opened(Path(fitted))
    libraries = (kind.__module__.partition(".")[0] for kind in type(fitted).__mro__)
    if not (library := next((name for name in libraries if name in _READERS), None)):
        raise Error(f"A {type(fitted).__name__} is not a model of scikit-learn, XGBoost or LightGBM.")
    try:
        return _READERS[library](fitted, inputs)
    except (ValueError, AttributeError) as error:
        raise Error(f"The {type(fitted).__name__} cannot be imported: {error}") from None


def _opened(path: Path) -> object:
    try:
        content = path.read_bytes()
        if content.startswith(b"{"):
            import xgboost

            return xgboost.Booster(model_file=bytearray(content))
        if content.startswith(b"tree"):
            import lightgbm

            return lightgbm.Booster(model_str=content.decode().replace("\r\n", "\n"))
    except Exception as error:  # each library has errors of its own
        raise Error(f"Cannot read {path}: {error}") from None
    raise Error(
        f"{path} is not from XGBoost's or LightGBM's save_model. A pickle could run any code, so none is opened."
    )
