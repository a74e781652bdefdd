"""The reference page: `python -m indb_trees.functions.reference > docs/functions.md`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from indb_trees.functions.catalogue import FUNCTIONS
from indb_trees.functions.spec import Argument, Function, Named, Scorer, Trainer

_INTRODUCTION = """# Functions

This page is generated from the catalogue by `python -m indb_trees.functions.reference`. Names ignore case and
underscores, so `XGBoost_Predict` is `XGBoostPredict`. Other spellings stand in brackets.
[Calls](calls.md) has the syntax.
"""
_LAYOUT = {
    "id": "the id",
    "accumulated": "the accumulated columns",
    "prediction": "`prediction`",
    "confidence": "`confidence_lower` and `confidence_upper` without OutputProb",
    "tree": "`tree_num` with Detailed",
    "prob": "`prob` or `prob_<label>` with OutputProb",
}


def reference() -> str:
    lines = [_INTRODUCTION]
    for title, kind in (("trainer", Trainer), ("scorer", Scorer)):
        family: list[Function] = [function for function in FUNCTIONS if isinstance(function, kind)]
        shared = [item for item in _clauses(family[0]) if all(item in _clauses(other) for other in family)]
        lines += [f"## Every {title}\n", *_tables(shared)]
        for function in family:
            lines += [f"### {_spellings(function)}\n", f"{function.help}\n", *_output(function)]
            lines += _tables([item for item in _clauses(function) if item not in shared])
    return "\n".join(lines)


def _clauses(function: Function) -> list[tuple[str, Named]]:
    parts: dict[str, Sequence[Named]] = {"ON": function.inputs, "OUT TABLE": function.outputs, "": function.arguments}
    return [(keyword, item) for keyword, items in parts.items() for item in items]


def _spellings(item: Named) -> str:
    return f"{item.name} ({', '.join(item.aliases)})" if item.aliases else item.name


def _output(function: Function) -> Iterator[str]:
    if isinstance(function, Scorer):
        yield f"Output: {'; '.join(_LAYOUT[part] for part in function.layout)}."
        if function.has_label_columns:
            yield "On key-value input the names are `pred_label`, which is text, and `prob_for_label_<label>`."
        yield ""


def _tables(clauses: list[tuple[str, Named]]) -> Iterator[str]:
    if tables := [f"| {keyword} | {_spellings(item)} | {item.help} |" for keyword, item in clauses if keyword]:
        yield from ["| Clause | Table | Holds |", "|---|---|---|", *tables, ""]
    if arguments := [item for _, item in clauses if isinstance(item, Argument)]:
        yield from ["| Argument | Takes | Default | Meaning |", "|---|---|---|---|"]
        for item in arguments:
            default = "required" if item.is_required else "" if item.default is None else str(item.default).lower()
            yield f"| {_spellings(item)} | {item.values.describe()} | {default} | {item.help} |"
        yield ""


if __name__ == "__main__":
    print(reference(), end="")
