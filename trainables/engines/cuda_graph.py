"""Replaying device work as a CUDA graph, which spares Python's launch of each small kernel."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch

_WARM_UP_CALLS = 3


@cache
def _side_stream(gpu: int) -> torch.cuda.Stream:
    """cuBLAS keeps a workspace for each stream that it has run on, so all graphs share one."""
    return torch.cuda.Stream(gpu)  # type: ignore[no-untyped-call]


@contextmanager
def _on_side_stream() -> Iterator[torch.cuda.Stream]:
    """This also puts the stream back after a failed capture, which `torch.cuda.graph` does not."""
    main, side = torch.cuda.current_stream(), _side_stream(torch.cuda.current_device())
    side.wait_stream(main)
    with torch.cuda.stream(side):
        yield side
    main.wait_stream(side)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A collection could destroy another graph, which CUDA forbids during a capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class CudaGraph:
    """Repeats one piece of work, which must use tensors that stay in place, and not the host."""

    def __init__(self, device: str) -> None:
        self._calls = 0
        self._graph = torch.cuda.CUDAGraph() if device == "cuda" else None

    def run(self, work: Callable[[], None]) -> None:
        """`work` is not kept: as a method of the graph's owner, it would make a reference cycle."""
        if self._graph is None:
            work()
            return
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:  # libraries set themselves up in their first calls
            with _on_side_stream():
                work()
            return
        if self._calls == _WARM_UP_CALLS + 1:  # recording does none of the work
            with (
                _without_garbage_collection(),
                _on_side_stream() as side,
                torch.cuda.graph(self._graph, stream=side, capture_error_mode="thread_local"),
            ):
                work()
        self._graph.replay()
