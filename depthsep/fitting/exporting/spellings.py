"""The spellings of a category that an export knows."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.values import GAPS, Notation

_RESPELLINGS: list[Callable[[str], str]] = [
    str,
    str.lower,
    str.upper,
    str.title,
    str.capitalize,
    lambda text: text.lstrip("0"),
    lambda text: re.sub(r"^(-?\d+)$", r"\1.0", text),  # as a float prints a code
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.replace(" ", "\u00a0"),
]


def spellings(encoder: Encoder, name: str) -> dict[str, int]:
    """Map each text to the position of the category that `predict` takes it for, or to −1.

    Neither C nor ONNX can tidy text as `predict` does, so they look its answers up.
    """
    known = encoder.known_categories[name]
    usual = [respell(category) for respell in _RESPELLINGS for category in known]
    texts = [*usual, *encoder.spellings.get(name, []), *GAPS, *encoder.missing]
    texts += [f" {text}" for text in (*known, *GAPS, *encoder.missing)]  # as after a comma
    cells = pd.Series(texts, dtype="str").str.strip()
    labels = Notation(".", encoder.missing).labels(cells, encoder.folds_labels)
    return dict(zip(texts, encoder.codes(labels, known).tolist(), strict=True))
