"""Before version 16, PostgreSQL wants an alias for each subquery in FROM. Our SQL and users' calls may have none."""

import re

_PIECE = re.compile(
    r"""(?P<skipped> \be'(?:[^'\\]|\\.|'')*+' | '[^']*+' | "[^"]*+" | --[^\n]*+ | /\*.*?\*/
        | (?P<tag>\$(?:[a-z_]\w*)?\$).*?(?P=tag) | \bdistinct\s+from\b )
    | (?P<item> (?P<lead> , | \b(?:from|join|lateral)\b ) \s*\(
        (?= (?:[\s(]|--[^\n]*+|/\*.*?\*/)*+ (?:select|with|values|table)\b ) )
    | [()] | \b(?: select | update | delete | from | where | group | order | window | returning )\b""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_ALIAS = re.compile(
    r"""(?:\s|--[^\n]*+|/\*.*?\*/)*+
    (?! (?: where | group | order | having | window | limit | offset | fetch | for | union | intersect | except
        | on | using | join | left | right | full | inner | cross | natural | with | returning )\b ) ["\w]""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def with_aliases(sql: str) -> str:
    clauses, is_item, ends = [""], [], []
    for piece in _PIECE.finditer(sql):
        word = (piece["lead"] or piece[0][:9]).lower()
        if piece["skipped"]:
            continue
        # FROM also occurs in the brackets of extract and trim, where no clause precedes it.
        if word.isalpha() and word not in ("join", "lateral") and (word != "from" or clauses[-1]):
            clauses[-1] = word
        if piece["item"] or word == "(":
            is_item.append(bool(piece["item"]) and (clauses[-1] == "from" or word == "join"))
            clauses.append("")
        elif word == ")" and is_item:
            clauses.pop()
            if is_item.pop() and not _ALIAS.match(sql, piece.end()):
                ends.append(piece.end())
    parts = (sql[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))
    return "".join(part + f" AS indb_{number}" * (number < len(ends)) for number, part in enumerate(parts))
