"""Replaying device work as a CUDA graph, which spares Python's launch of each small kernel."""

from collections.abc import Callable

import torch

_WARM_UP_CALLS = 3


class CudaGraph:
    """Calls `work`, which must use tensors that stay in place, and nothing on the host."""

    def __init__(self, work: Callable[[], None], device: str) -> None:
        self._work, self._calls = work, 0
        self._graph = torch.cuda.CUDAGraph() if device == "cuda" else None

    def __call__(self) -> None:
        if self._graph is None:
            self._work()
            return
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            self._warm_up()
            return
        if self._calls == _WARM_UP_CALLS + 1:  # recording does none of the work
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._work()
        self._graph.replay()

    def _warm_up(self) -> None:
        """Libraries set themselves up in their first calls, which torch wants on another stream."""
        side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            self._work()
        torch.cuda.current_stream().wait_stream(side)
