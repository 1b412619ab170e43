"""Single runs on one core: the λ search against autograd, the solvers, and growth with samples."""

import tracemalloc
from typing import Any

from benchmarks.common import size
from trainables.execute import execute
from trainables.results import PathResult, Result
from trainables.settings import Compute, EngineName, TaskRef, Training
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent
from trainables.specs import GridSpec, PathSpec, Spec


def sawtooth(d: int, samples: int, lam: float, method: Descent | Convex, **more: Any) -> PathSpec:
    layers = len(method.widths) if isinstance(method, Descent) else 1
    task = TaskRef(name="sawtooth", parameters={"cycles": 1})
    return PathSpec(
        task=task,
        d=d,
        samples=samples,
        hidden_layers=layers,
        seed=0,
        lam=lam,
        method=method,
        **more,
    )


def run(spec: PathSpec) -> PathResult:
    (result,) = execute([spec])
    assert isinstance(result, PathResult), result.error
    return result


def traced(spec: Spec) -> tuple[Result, float]:
    """The result, and the peak megabytes of NumPy arrays."""
    tracemalloc.start()
    (result,) = execute([spec])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak / 1e6


def engines() -> None:
    names: tuple[EngineName, ...] = ("tuned", "autograd")
    for method in (
        Descent(widths=(1000,), steps=size(6000, 1)),
        Descent(widths=(128, 32), steps=size(4500, 1)),
    ):
        tuned, plain = (
            run(sawtooth(3, 2000, 1e-4, method, compute=Compute(engine=e))) for e in names
        )
        print(
            f"widths {method.widths}: {tuned.seconds:.1f} s, {plain.seconds / tuned.seconds:.1f}x "
            f"autograd; errors {tuned.relative_error:.3f} and {plain.relative_error:.3f}"
        )


def solvers() -> None:
    result = run(sawtooth(3, size(1000, 20), 1e-4, Convex(gap=0.05, max_rounds=size(150, 1))))
    print(f"convex: gap {result.duality_gap:.2%}, {result.width} units, {result.seconds:.1f} s")


def samples() -> None:
    task = TaskRef(name="smooth_regression")
    for rows in size([5000, 50_000], [50]):
        training = Training(train_rows=rows, max_epochs=40)
        spec = GridSpec(task=task, hidden_layers=2, budget=20_000, seed=0, training=training)
        seconds, (_, peak) = execute([spec])[0].seconds, traced(spec)
        print(
            f"{rows} rows: {seconds:.2f} s, {peak:.1f} MB of arrays, {rows * 36e-6:.1f} MB of "
            "them the data"
        )


if __name__ == "__main__":
    run(
        sawtooth(2, 10, 1, Descent(widths=(4,), steps=1), compute=Compute(engine="autograd"))
    )  # imports
    engines()
    solvers()
    samples()
