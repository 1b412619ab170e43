import pytest

from study.execution.time_left import TimeLeft


def test_waiting_for_long_runs_does_not_raise_the_time_left():
    forecast = TimeLeft(workers=2)
    assert [forecast.seconds_left(t, 0, 0, 7200) for t in (0, 60, 500)] == [3600] * 3


@pytest.mark.parametrize("workers", [1, 2, 16])
@pytest.mark.parametrize("true_seconds", [20, 100, 300])
def test_the_time_left_follows_the_measured_pace(workers, true_seconds):
    """Runs guessed at 100 s each; the workers finish them in turn, at even intervals."""
    total, runs = 20 * workers, 5 * workers
    elapsed = true_seconds * (runs + (workers - 1) / 2) / workers
    left = TimeLeft(workers).seconds_left(elapsed, runs, 100 * runs, 100 * (total - runs))
    assert left == pytest.approx(20 * true_seconds - elapsed, rel=0.1)
