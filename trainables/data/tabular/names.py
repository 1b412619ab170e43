"""Column names: finding them as people type them, and listing them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from trainables.words import inert


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _plain(name: str) -> str:
    return tidy(unicodedata.normalize("NFKC", name).casefold().replace("_", " "))


def words_of(name: str) -> str:
    """A name as words in lower case: PatientID and patient_id are both "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def match_columns(names: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The column of each name that has one: as written, or else in any case and spacing."""
    names, free, found = list(names), set(columns), {}
    for spell in (str, inert):  # our own CSV files put a quote before a name such as =a
        for name in names:
            if name not in found and spell(name) in free:
                found[name] = spell(name)
                free.remove(found[name])
    alike = defaultdict(list)
    for column in free:
        alike[_plain(column)].append(column)
    for name in names:
        if name not in found and len(alike[_plain(name)]) == 1:
            found[name] = alike[_plain(name)].pop()
    return found


def listed(items: list[str], most: int = 30) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def lines_in_words(lines: list[int]) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {listed([*map(str, lines)], 10)}"
