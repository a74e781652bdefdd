"""The columns of Teradata's layout, and the lists of texts that its cells hold."""

from __future__ import annotations

import csv
import io

SIDES = ("left", "right")
REQUIRED = {"node_id", "attribute", "split_value"} | {f"{s}_{part}" for s in SIDES for part in ("id", "size", "label")}
OPTIONAL = ("node_label", "prob_label_order", *(f"{s}_{part}" for s in SIDES for part in ("bucket", "label_probdist")))
# In a bucket, it marks the side that takes missing values where that is not the larger one.
MISSING = "<missing>"


def parse_list(text: str) -> list[str]:
    """Return the items of a cell: one line of CSV, which may stand in square brackets."""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items = next(csv.reader(io.StringIO(text, newline=""), skipinitialspace=True), [])
    return [item.rstrip(" ") for item in items]


def format_list(items: list[str]) -> str:
    """Return the cell that `parse_list` reads as these items."""
    needs_quotes = any(not item or item[0] in " [" for item in items)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL if needs_quotes else csv.QUOTE_MINIMAL).writerow(items)
    return text.getvalue().removesuffix("\r\n")
