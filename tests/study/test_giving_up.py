"""When no worker can ever train, the study ends with the cause. Ray's side is a stand-in here."""

import threading
from types import SimpleNamespace

import pytest

from analysis.errors import StudyError
from analysis.store.writing import Store
from study.config.files import parse_config
from study.execution import capacity
from study.execution.agenda import Agenda
from study.execution.flights import Flights
from study.planning.plan import make_plan


def test_workers_that_die_while_starting_fail_no_run_but_end_the_study(tmp_path):
    agenda = Agenda(make_plan(parse_config({"theory": {"dims": 2}}), tmp_path), Store(tmp_path))
    flights = Flights(agenda, time_limit=None)
    (tmp_path / "error.txt").write_text("Worker exits with an exit code 4.")
    trial = SimpleNamespace(trial_id="", error_file=tmp_path / "error.txt", pickled_error_file=None)
    for _ in range(39):
        flights.add(trial.trial_id, agenda.take(1))
        flights.lost(trial)
    flights.add(trial.trial_id, agenda.take(1))
    with pytest.raises(StudyError, match=r"40 workers in a row could not start: .* status 4"):
        flights.lost(trial)
    assert not agenda.failures


def test_a_cluster_that_loses_its_last_node_is_an_error_that_can_be_resumed(monkeypatch):
    nodes = [{"Alive": True, "Resources": {"CPU": 2, "memory": 1e9}}]
    monkeypatch.setattr(capacity.ray, "nodes", lambda: nodes)
    monkeypatch.setattr(capacity, "_REFRESH_SECONDS", -1)
    room = capacity.Capacity("cpu", workers=None, wait=0)
    room.wait_for_room(threading.Event())
    assert room.slots() == 2
    nodes[0]["Alive"] = False
    with pytest.raises(StudyError, match="has shrunk"):
        room.slots()
