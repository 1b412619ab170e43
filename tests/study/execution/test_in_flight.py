"""When no worker can ever train, the study ends with the cause. Ray's side is a stand-in here."""

import pickle
import threading
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from ray.exceptions import RayTaskError

from analysis.store.writing import Store
from study.config.files import parse_config
from study.execution import capacity
from study.execution.in_flight import InFlightTrials
from study.execution.run_queue import RunQueue
from study.execution.tune_hooks import QueueSearcher, TrialWatcher
from study.planning.plan import make_plan
from trainables.errors import StudyError
from trainables.results import Result
from trainables.trials import FINISHED


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    return RunQueue(make_plan(parse_config({"theory": {"dims": 2}}), tmp_path), Store(tmp_path))


def lose_a_trial(in_flight, queue, text, begun=True):
    Path("error.txt").write_text(text)
    trial = SimpleNamespace(trial_id="", error_file="error.txt", pickled_error_file=None)
    in_flight.add(trial.trial_id, queue.take(1))
    if begun:
        in_flight.began(trial)
    in_flight.lost(trial)


def test_workers_that_die_while_starting_fail_no_run_but_end_the_study(queue):
    in_flight = InFlightTrials(queue, time_limit=None)
    for _ in range(39):
        lose_a_trial(in_flight, queue, "Worker exits with an exit code 4.", begun=False)
    with pytest.raises(StudyError, match=r"40 workers in a row could not start: .* status 4"):
        lose_a_trial(in_flight, queue, "Worker exits with an exit code 4.", begun=False)
    assert not queue.failures


def test_a_run_outlives_any_number_of_nodes_and_three_workers(queue):
    in_flight = InFlightTrials(queue, time_limit=None)
    for text in ["Its node has died."] * 50 + ["The worker died."] * 3:
        lose_a_trial(in_flight, queue, text)
    assert not queue.failures
    lose_a_trial(in_flight, queue, "The node was running low on memory.")
    (failure,) = queue.failures.values()
    assert failure["error"].startswith("its worker died 4 times: Ray stopped it")


def test_a_cluster_that_loses_its_last_node_is_an_error_that_can_be_resumed(monkeypatch):
    nodes = [{"Alive": True, "Resources": {"CPU": 2, "memory": 1e9}}]
    monkeypatch.setattr(capacity.ray, "nodes", lambda: nodes)
    monkeypatch.setattr(capacity, "time", Mock(monotonic=count(step=5).__next__))
    room = capacity.Capacity("cpu", workers=None, wait=0)
    room.wait_for_room(threading.Event())
    assert room.slots() == 2
    nodes[0]["Alive"] = False
    with pytest.raises(StudyError, match="has shrunk"):
        room.slots()


def test_a_full_disk_is_raised_where_tune_will_not_bury_it(queue, monkeypatch):
    def no_space(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Store, "put", no_space)
    in_flight, (job,) = InFlightTrials(queue, time_limit=None), queue.take(1)
    in_flight.add("", [job])
    searcher = QueueSearcher(queue, in_flight, capacity=None, stacks=True)
    watcher = TrialWatcher(searcher, in_flight, on_step=lambda: None)
    watcher.on_trial_result(0, [], SimpleNamespace(trial_id=""), {FINISHED: [Result(status="ok")]})
    searcher.on_trial_complete("", {})
    with pytest.raises(OSError, match="No space"):
        watcher.on_step_end(0, [])


def test_a_stack_whose_worker_raises_is_tried_run_by_run(tmp_path, queue):
    grid = {"tasks": "sparse_parity", "hidden_layers": 1, "budgets": 500}
    queue = RunQueue(make_plan(parse_config({"grid": grid}), tmp_path, "cuda"), Store(tmp_path))
    in_flight, sizes = InFlightTrials(queue, time_limit=None), []
    Path("error.txt").write_text("This process can no longer use the GPU")
    Path("error.pkl").write_bytes(pickle.dumps(RayTaskError("train", "", RuntimeError())))
    trial = SimpleNamespace(trial_id="", error_file="error.txt", pickled_error_file="error.pkl")
    for failures in (0, 1):
        sizes.append(len(jobs := queue.take()))
        in_flight.add("", jobs)
        in_flight.began(trial)
        in_flight.lost(trial)
        assert len(queue.failures) == failures
    assert sizes == [3, 1]


def test_a_run_that_takes_far_too_long_is_named(queue, monkeypatch):
    clock = Mock(side_effect=[0, 19, 21])
    monkeypatch.setattr("study.execution.in_flight.time", Mock(monotonic=clock))
    in_flight = InFlightTrials(queue, time_limit=None)
    in_flight.add("", queue.take())
    assert in_flight.overdue() == []  # it has not begun
    in_flight.began(SimpleNamespace(trial_id=""))
    assert [in_flight.overdue(), in_flight.overdue()] == [[], ["sawtooth(cycles=paper) d=2"]]
