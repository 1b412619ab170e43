import numpy as np
import pytest

from analysis import tables
from analysis.report import findings
from tests.helpers import path_table


def study(depth2, depth3, fits=True, task="sawtooth"):
    """Each seed learns from the given size on."""
    return path_table(
        (
            {
                "hidden_layers": layers,
                "seed": seed,
                "samples": samples,
                "relative_error": 0.05 if samples >= needed else 0.8,
                "train_error": 0.01 if fits or samples >= needed else 0.5,
            }
            for layers, sizes in ((1, depth2), (2, depth3))
            for seed, needed in enumerate(sizes)
            for samples in (100, 200, 400, 800)
        ),
        task=task,
    )


def test_medians_intervals_and_censoring():
    table = tables.samples_needed(study([800, 9999, 9999], [200, 400, 9999]))
    shallow, deep = table.to_dict("records")
    assert (shallow["bound"], shallow["samples"], shallow["reached"]) == ("more than", 800, 1)
    assert shallow["outcome"] == "fitted, did not generalise"
    assert (deep["bound"], deep["samples"]) == ("about", 400)
    assert (deep["samples_low"], deep["samples_high"], deep["coverage"]) == (200, np.inf, 0.75)
    assert set(tables.samples_needed(study([1], [1]))["bound"]) == {"at most"}


@pytest.mark.parametrize(
    ("path", "fails_at", "verdict", "words"),
    [
        (study([9999] * 3, [200] * 3), 4, "holds", "still failed with 4×"),
        (study([9999] * 3, [200] * 3, fits=False), 0, "undecided", "nothing shows"),
        (study([1] * 3, [1] * 3, task="teacher"), 0, "undecided", "learned too"),
        (study([800] * 3, [200] * 3), 2, "holds", "needed 0.250×"),
        (study([9999] * 2, [200] * 2), 4, "undecided", "still failed"),
        (study([200] * 3, [400] * 3), 0.25, "does not hold", "needed 2×"),
        (study([9999] * 3, [9999] * 3), 0, "undecided", "reached ε in 0 of 3"),
        (study([200] * 3, [400] * 3, task="teacher"), 0.25, "holds", "needed 2×"),
        (study([100] * 3, [9999] * 3, task="teacher"), 0, "does not hold", "reached ε in 0 of 3"),
    ],
)
def test_only_a_failure_after_fitting_is_evidence(path, fails_at, verdict, words):
    ratios = tables.sample_ratios(path)
    assert ratios["depth2_fails_at"].item() == fails_at
    assert tables.claims(path=path)["verdict"].item() == verdict
    assert words in findings.separation(ratios, tables.samples_needed(path))[0]
