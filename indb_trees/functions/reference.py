"""HELP, and the reference page: `python -m indb_trees.functions.reference > docs/functions.md`."""

from __future__ import annotations

from collections.abc import Sequence

from indb_trees.functions.catalogue import EXPLAINERS, FUNCTIONS, SCORERS, TOOLS, TRAINERS, WRAPPERS
from indb_trees.functions.framework.running import Function
from indb_trees.functions.framework.spec import Argument, Clause, InputRole, Named, OutputRole, find
from indb_trees.functions.predict.scorer import USUAL_SPELLINGS, LayoutPart, Scorer
from indb_trees.functions.train.trainer import Trainer

_INTRODUCTION = """# Functions

This page is generated from the catalogue by `python -m indb_trees.functions.reference`. Names ignore case and
underscores, so `XGBoost_Predict` is `XGBoostPredict`. Any name may end in `_MLE`. Other spellings stand in brackets.
[Calls](calls.md) has the syntax. In SQL, `HELP FUNCTIONS` and `HELP FUNCTION XGBoost` give the same.
"""
_LAYOUT: dict[LayoutPart, str] = {
    "id": "the id",
    "accumulated": "the accumulated columns",
    "prediction": "`prediction`",
    "confidence": "`confidence_lower` and `confidence_upper` without OutputProb",
    "tree": "`tree_num` with Detailed",
    "prob": "`prob` or `prob_<label>` with OutputProb",
}
_SECTIONS: dict[str, Sequence[Function]] = {
    "Every trainer": TRAINERS,
    "Every scorer": SCORERS,
    "Validation and tuning": WRAPPERS,
    "Explaining and shipping": EXPLAINERS,
    "Preparing and evaluating": TOOLS,
}


def reference() -> str:
    """Write docs/functions.md."""
    lines = [_INTRODUCTION]
    for title, functions in _SECTIONS.items():
        lines += [f"## {title}\n", *_section(functions)]
    return "\n".join(lines)


def help_rows(function: Function | None) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """Return the columns and rows of HELP FUNCTION, or without a function, of HELP FUNCTIONS."""
    rows: list[tuple[str, ...]]
    if function is None:
        rows = [(item.name, ", ".join(item.aliases), item.help) for item in FUNCTIONS]
        return ("function", "other_names", "description"), rows
    rows = [
        (_keyword(item), item.name, ", ".join(item.aliases), *_takes_and_default(item), item.help)
        for item in (function, *_clauses(function))
    ]
    return ("clause", "name", "other_names", "takes", "default_value", "description"), rows


def _section(functions: Sequence[Function]) -> list[str]:
    """Write the clauses that the functions share, and then each function with its other clauses."""
    first, *others = [function for function in functions if not _original(function)]
    shared = [clause for clause in _clauses(first) if all(clause in _clauses(other) for other in others)]
    lines = _tables(shared)
    for function in functions:
        original = _original(function)
        described = shared + _clauses(original) if original else shared
        lines += [f"### {_spellings(function)}\n", f"{function.help}\n"]
        if isinstance(function, Scorer):
            lines += _output(function)
        lines += _tables([clause for clause in _clauses(function) if clause not in described])
    return lines


def _original(function: Function) -> Function | None:
    """Return the trainer that this function is another form of. The page lists only what differs from that."""
    if isinstance(function, Trainer) and function.name != function.family:
        return find(function.family, TRAINERS)
    return None


def _clauses(function: Function) -> list[Clause]:
    return [*function.inputs, *function.outputs, *function.arguments]


def _keyword(item: Named) -> str:
    if isinstance(item, InputRole):
        return "ON"
    if isinstance(item, OutputRole):
        return "OUT TABLE"
    return "USING" if isinstance(item, Argument) else "FUNCTION"


def _takes_and_default(item: Named) -> tuple[str, str]:
    if not isinstance(item, Argument):
        return "", ""
    if item.is_required:
        default = "required"
    elif item.default is None:
        default = ""
    elif isinstance(item.default, bool):
        default = str(item.default).lower()
    else:
        default = str(item.default)
    return item.values.describe(), default


def _spellings(item: Named) -> str:
    return f"{item.name} ({', '.join(item.aliases)})" if item.aliases else item.name


def _output(scorer: Scorer) -> list[str]:
    parts = "; ".join(_LAYOUT[part] for part in scorer.layout)
    lines = [f"Output: {parts}."]
    if scorer.spellings != USUAL_SPELLINGS:
        names = ", ".join(f"`{name}`" for name in scorer.spellings)
        lines.append(f"It spells them {names}.")
    if scorer.has_label_columns:
        lines.append("On key-value input the names are `pred_label`, which is text, and `prob_for_label_<label>`.")
    return [*lines, ""]


def _tables(clauses: list[Clause]) -> list[str]:
    """Write a Markdown table of the inputs and outputs, and one of the arguments."""
    roles = [clause for clause in clauses if not isinstance(clause, Argument)]
    arguments = [clause for clause in clauses if isinstance(clause, Argument)]
    lines = []
    if roles:
        lines += ["| Clause | Table | Holds |", "|---|---|---|"]
        lines += [f"| {_keyword(role)} | {_spellings(role)} | {role.help} |" for role in roles]
        lines.append("")
    if arguments:
        lines += ["| Argument | Takes | Default | Meaning |", "|---|---|---|---|"]
        for argument in arguments:
            takes, default = _takes_and_default(argument)
            lines.append(f"| {_spellings(argument)} | {takes} | {default} | {argument.help} |")
        lines.append("")
    return lines


if __name__ == "__main__":
    print(reference(), end="")
