"""HELP, and the reference page: `python -m indb_trees.functions.reference > docs/functions.md`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from indb_trees.functions.catalogue import EXPLAINERS, FUNCTIONS, SCORERS, TOOLS, TRAINERS, WRAPPERS
from indb_trees.functions.framework.spec import Argument, Function, Named, Scorer, Trainer, find

_INTRODUCTION = """# Functions

This page is generated from the catalogue by `python -m indb_trees.functions.reference`. Names ignore case and
underscores, so `XGBoost_Predict` is `XGBoostPredict`. Any name may end in `_MLE`. Other spellings stand in brackets.
[Calls](calls.md) has the syntax. In SQL, `HELP FUNCTIONS` and `HELP FUNCTION XGBoost` give the same.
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
    sections: dict[str, Sequence[Function]] = {
        "Every trainer": TRAINERS,
        "Every scorer": SCORERS,
        "Validation and tuning": WRAPPERS,
        "Explaining and shipping": EXPLAINERS,
        "Preparing and evaluating": TOOLS,
    }
    for title, family in sections.items():
        shared = [
            item
            for item in _clauses(family[0])
            if all(item in _clauses(other) for other in (family[:4] if family is TRAINERS else family))
        ]
        lines += [f"## {title}\n", *_tables(shared)]
        for function in family:
            # A later generation lists only what differs from the trainer that it is a form of.
            like = find(function.family, family) if isinstance(function, Trainer) else None
            known = shared + (_clauses(like) if like and like is not function else [])
            lines += [f"### {_spellings(function)}\n", f"{function.help}\n", *_output(function)]
            lines += _tables([item for item in _clauses(function) if item not in known])
    return "\n".join(lines)


def help_rows(function: Function | None) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """The columns and rows of HELP FUNCTION, or without a function, of HELP FUNCTIONS."""
    if function is None:
        return ("function", "other_names", "description"), [(f.name, ", ".join(f.aliases), f.help) for f in FUNCTIONS]
    rows: list[tuple[str, ...]] = [
        (keyword or "USING", item.name, ", ".join(item.aliases), *_takes(item), item.help)
        for keyword, item in [("FUNCTION", function), *_clauses(function)]
    ]
    return ("clause", "name", "other_names", "takes", "default_value", "description"), rows


def _takes(item: Named) -> tuple[str, str]:
    """What an argument takes, and its default."""
    if not isinstance(item, Argument):
        return "", ""
    default = (
        str(item.default).lower()
        if isinstance(item.default, bool)
        else ""
        if item.default is None
        else str(item.default)
    )
    return item.values.describe(), "required" if item.is_required else default


def _clauses(function: Function) -> list[tuple[str, Named]]:
    parts: dict[str, Sequence[Named]] = {"ON": function.inputs, "OUT TABLE": function.outputs, "": function.arguments}
    return [(keyword, item) for keyword, items in parts.items() for item in items]


def _spellings(item: Named) -> str:
    return f"{item.name} ({', '.join(item.aliases)})" if item.aliases else item.name


def _output(function: Function) -> Iterator[str]:
    if isinstance(function, Scorer):
        yield f"Output: {'; '.join(_LAYOUT[part] for part in function.layout)}."
        if function.spellings != Scorer.spellings:
            yield f"It spells them {', '.join(f'`{name}`' for name in function.spellings)}."
        if function.has_label_columns:
            yield "On key-value input the names are `pred_label`, which is text, and `prob_for_label_<label>`."
        yield ""


def _tables(clauses: list[tuple[str, Named]]) -> Iterator[str]:
    if tables := [f"| {keyword} | {_spellings(item)} | {item.help} |" for keyword, item in clauses if keyword]:
        yield from ["| Clause | Table | Holds |", "|---|---|---|", *tables, ""]
    if arguments := [item for _, item in clauses if isinstance(item, Argument)]:
        yield from ["| Argument | Takes | Default | Meaning |", "|---|---|---|---|"]
        for item in arguments:
            yield f"| {_spellings(item)} | {' | '.join(_takes(item))} | {item.help} |"
        yield ""


if __name__ == "__main__":
    print(reference(), end="")
