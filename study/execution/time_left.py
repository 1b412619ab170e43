"""How long the rest of a study will take, and how much of it is done."""

_PRIOR_SECONDS = 10
"""The plan's own guess weighs as much as this many seconds of measured work on each worker."""


class ShareDone:
    """A share that never falls. When more work turns up, the rest of the way is slower."""

    def __init__(self) -> None:
        self._done, self._share = 0.0, 0.0

    def after(self, done: float, left: float) -> float:
        if step := done - self._done:
            self._done = done
            self._share += (1 - self._share) * step / (step + left)
        return self._share


class TimeLeft:
    """Work is counted in the seconds that the plan guessed for it, on one worker."""

    def __init__(self, workers: int) -> None:
        self._workers, self._runs = workers, 0
        self._pace, self._in_flight = 1 / workers, 0.0

    def seconds_left(self, elapsed: float, runs: int, done: float, left: float) -> float:
        """The pace is measured only as a run ends: waiting for a long one says nothing of it."""
        if runs != self._runs:
            self._runs, prior = runs, _PRIOR_SECONDS * self._workers
            # The other workers are, on average, halfway through a run.
            self._in_flight = min((self._workers - 1) * done / runs, left) / 2
            self._pace = (elapsed + _PRIOR_SECONDS) / (done + self._in_flight + prior)
        return max(left - self._in_flight, 0) * self._pace
