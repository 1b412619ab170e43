"""A key names a stored run, so the keys of released runs must never change."""

import json

import pytest
from pydantic import TypeAdapter

from tests.helpers import ROOT
from trainables.specs import Spec

RECORDS = sorted((ROOT / "tests/fixtures/results_v1/runs").iterdir())


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_format_1_specs_keep_their_keys(path):
    spec = TypeAdapter(Spec).validate_python(json.loads(path.read_text())["spec"])
    assert spec.key == path.stem
