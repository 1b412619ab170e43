"""The names of a header's constants. No name stands for another value than it reads as.

A name is its text's letters and digits, with any sign that changes the meaning spelled out. Where
two texts would share a name, all their punctuation is spelled out, and then their position.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from depthsep.fitting.exporting.c_text import words

_LONGEST_NAME, _LEAST_KEPT = 60, 20
_OUR_SUFFIXES = ("_ORIGIN", "_SCALE")
_SPOKEN = {
    **{"-": "minus", "+": "plus", "<": "lt", ">": "gt", "=": "eq", "!": "not", "~": "tilde"},
    **{".": "point", ",": "comma", "/": "slash", ":": "colon", "%": "percent", "$": "dollar"},
    **{"#": "sharp", "*": "star", "&": "and", "?": "query", "'": "prime", ";": "semicolon"},
    **{"(": "open", ")": "close", "[": "open bracket", "]": "close bracket"},
}
_PUNCTUATION = re.compile(r"[!-/:-@\[-^`{-~]")
_SIGNS = re.compile(
    r"""
    [<>]=? | != | ^[!~]
    | (?<![^\s(\[,;:=<>/~_]) -+ (?![\s_-])               # -1 and (-5, 0], but not 18-25 or a - b
    | (?<=\d-) - | (?<=\d[eE]) - (?=\d)                  # -9--5 and 1e-5
    | ^-+ | ^\++ (?![\d.])                               # but +1 is 1
    | (?<![\s_+-]) [+-]+ (?![^\s/,;)\]_]) | [+-]+ $      # A+ and ER-/PR+
    | (?<!\w) \. (?=\d)                                  # .5
    | (?<=\b\w) [#*']+ (?!\w)                            # C# and A*
    """,
    re.VERBOSE,
)


class _Constant(NamedTuple):
    text: str
    column: str = ""
    """The name of a category's column, with which its own name begins."""

    def _spelled(self, marks: re.Pattern[str]) -> str:
        def spoken(found: re.Match[str]) -> str:
            return "".join(f" {_SPOKEN.get(mark, f'u{ord(mark):04x}')} " for mark in found[0])

        return "_".join(words(f"{self.column} {marks.sub(spoken, self.text)}")).upper() or "EMPTY"

    @property
    def full(self) -> str:
        return self._spelled(_PUNCTUATION)

    @property
    def short(self) -> str:
        name = self._spelled(_SIGNS) if words(self.text) else self.full
        cut = name[:_LONGEST_NAME]
        # Cut too early, NONE would read as NO, and 100 as 1.
        is_clear = len(cut) - len(self.column) >= _LEAST_KEPT and not cut[-1].isdigit()
        return cut if is_clear and not _SIGNS.search(self.text) else name

    def likeness(self, name: str) -> int:
        """2 if the name is the text itself, 1 if it is so but for case, and else 0."""
        text = f"{self.column} {self.text}".strip().replace(" ", "_")
        return (text == name) + (text.upper() == name)


def _owner(name: str, rivals: dict[int, _Constant]) -> int | None:
    """The position of the one rival that the name reads as, if there is just one."""
    best = max(rival.likeness(name) for rival in rivals.values())
    found = [position for position, rival in rivals.items() if rival.likeness(name) == best]
    return found[0] if len(found) == 1 else None


def _names(constants: list[_Constant]) -> list[str]:
    names, used = dict[int, str](), set[str]()
    unnamed, attempt = dict(enumerate(constants)), 0
    while unnamed:
        claims = defaultdict[str, dict[int, _Constant]](dict)
        for position, constant in unnamed.items():
            name = constant.full + f"_AT_{position}" * (attempt - 1) if attempt else constant.short
            name += f"_{position}" if name.endswith(_OUR_SUFFIXES) else ""
            claims[name][position] = constant
        for name, rivals in claims.items():
            if name not in used and (owner := _owner(name, rivals)) is not None:
                names[owner] = name
                del unnamed[owner]
        used, attempt = used | claims.keys(), attempt + 1
    return [names[position] for position in range(len(constants))]


def column_names(columns: Iterable[str]) -> list[str]:
    """A distinct name in capitals for each column. None is another's with a suffix of ours."""
    return _names([_Constant(column) for column in columns])


def label_names(known: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Map the name of each column of labels to the names of its categories."""
    columns = dict(zip(column_names(known), known.values(), strict=True))
    constants = [
        _Constant(category or "gap", column)
        for column, categories in columns.items()
        for category in categories
    ]
    names = iter(_names(constants))
    return {column: [next(names) for _ in categories] for column, categories in columns.items()}
