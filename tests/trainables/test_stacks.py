"""What a GPU runs, on the CPU."""

from dataclasses import asdict

import pytest
from torch.fx.experimental.proxy_tensor import make_fx

from analysis.store.writing import Store
from study.config.files import parse_config
from study.execution.capacity import needs_of
from study.execution.run_queue import RunQueue
from study.planning.plan import make_plan
from trainables.engines import stacked, stacked_stopping
from trainables.execute import execute
from trainables.settings import Compute, TaskRef, Training
from trainables.specs import GridSpec

RATES = (1e-3, 3e-2, 1e30)


def results(task, engine, **changes):
    settings = {"max_epochs": 60, "patience": 7, "train_rows": 251, "threshold": 0.5} | changes
    specs = [
        GridSpec(
            task=TaskRef(name=task),
            hidden_layers=2,
            budget=400,
            seed=seed,
            training=Training(lr=lr, **settings),
            compute=Compute(engine=engine),
        )
        for seed, lr in enumerate(RATES)
    ]
    times = ("seconds", "seconds_to_threshold")
    return [{k: v for k, v in asdict(each).items() if k not in times} for each in execute(specs)]


CASES = [
    ("smooth_regression", {}),
    ("smooth_regression", {"batch_size": 64}),
    ("sparse_parity", {}),
    ("sparse_parity", {"batch_size": 100, "checkpoint": "loss"}),
]


@pytest.mark.parametrize(("task", "changes"), CASES)
def test_each_member_stops_and_is_restored_as_if_it_were_alone(task, changes):
    together, alone = (results(task, engine, **changes) for engine in ("stacked", "autograd"))
    assert [each["status"] for each in together] == ["ok", "ok", "diverged"]
    assert together[0]["epochs"] != together[1]["epochs"]
    for ours, reference in zip(together[:2], alone[:2], strict=True):
        assert ours.pop("curve")["epoch"] == reference.pop("curve")["epoch"]
        assert ours == pytest.approx(reference, abs=2e-3)


class Recorded:
    """As a CUDA graph does, it repeats the operations of one call, and none of its Python."""

    def __init__(self, device):
        self.graph = None

    def run(self, work):
        if self.graph is None:
            self.graph = make_fx(lambda: work())()
        else:
            self.graph()


@pytest.mark.parametrize(("task", "changes"), CASES[1:3])
def test_steps_and_validation_can_be_replayed_without_their_python(task, changes, monkeypatch):
    eager = results(task, "stacked", **changes)
    monkeypatch.setattr(stacked, "CudaGraph", Recorded)
    monkeypatch.setattr(stacked_stopping, "CudaGraph", Recorded)
    assert results(task, "stacked", **changes) == eager


def test_a_stack_that_is_too_large_for_memory_trains_in_parts(monkeypatch):
    whole, sizes, build = (
        results("smooth_regression", "stacked"),
        [],
        stacked.StackedEngine.__init__,
    )

    def counted(self, members, device):
        sizes.append(len(members))
        build(self, members, device)

    monkeypatch.setattr(stacked, "_BYTES_ON_A_CPU", 5e6)
    monkeypatch.setattr(stacked.StackedEngine, "__init__", counted)
    parts = results("smooth_regression", "stacked")
    assert sizes == [2, 1]
    assert [each["test_score"] for each in parts] == pytest.approx(
        [each["test_score"] for each in whole], abs=1e-4
    )


def test_only_runs_that_use_the_gpu_hold_a_share_of_it(tmp_path):
    grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 100, "seeds": range(40)}
    variants = {"plain": {}, "gelu": {"model": {"activation": "gelu"}}}
    config = parse_config({"grid": grid | {"variants": variants}, "theory": {"dims": 3}})
    queue, trials = RunQueue(make_plan(config, tmp_path, "cuda"), Store(tmp_path)), []
    while jobs := queue.take(slots=1):
        (device,) = {job.device for job in jobs}
        trials.append((needs_of(device).get("GPU", 0), len(jobs)))
    assert [size for gpu, size in trials if gpu] == [40]
    assert sum(size for gpu, size in trials if not gpu) == 41
