"""Downloads, from a local server and from replies in OpenML's form."""

import hashlib
import io
import json
import threading
import urllib.request
from dataclasses import replace
from email.message import Message
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.error import HTTPError, URLError
from urllib.response import addinfourl

import numpy as np
import pytest

from study.config.files import load_config, parse_config, preset_path
from study.planning.patterns import with_patterns_expanded
from study.planning.plan import make_plan
from tests.trainables.tabular.tables import csv, homes
from trainables.data.tabular import public_tables
from trainables.errors import InputError

CONTENT = csv(homes()).encode()


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPTHSEP_DATA", str(tmp_path / "kept"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "kept"


def task_of(entry, base):
    grid = {"tasks": entry, "hidden_layers": 1, "budgets": 80, "seeds": 0}
    (task,) = make_plan(parse_config({"grid": grid}), base).tasks
    return task


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve the suite's table `concrete`, with other contents."""
    (tmp_path / "served").mkdir()
    (tmp_path / "served/data.txt").write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        local = replace(
            public_tables.suite()["concrete"],
            url=f"http://127.0.0.1:{server.server_port}/data.txt",
            sha256=hashlib.sha256(CONTENT).hexdigest(),
            target="price",
        )
        monkeypatch.setitem(public_tables.suite(), "concrete", local)
        yield server
        server.shutdown()


def switch_off(server):
    server.shutdown()
    server.server_close()


def test_a_table_is_downloaded_once(server, kept, tmp_path):
    first = task_of("suite:concrete", tmp_path)
    assert (first.label, (kept / "concrete.txt").read_bytes()) == ("concrete", CONTENT)
    switch_off(server)
    assert task_of("suite:concrete", tmp_path).ref == first.ref
    assert task_of({"name": "suite:concrete", "target": "town"}, tmp_path).outputs == 3


def test_without_a_network_it_says_what_to_fetch_and_where_to_put_it(server, kept, tmp_path):
    switch_off(server)
    with pytest.raises(InputError) as error:
        task_of("suite:concrete", tmp_path)
    assert f"Fetch http://127.0.0.1:{server.server_port}/data.txt" in str(error.value)
    assert f"save it as {kept / 'concrete.txt'}" in str(error.value)


def test_a_wrong_download_is_not_kept(server, kept, tmp_path):
    (tmp_path / "served/data.txt").write_bytes(b"<html>Please log in</html>")
    with pytest.raises(InputError, match="wrong checksum"):
        task_of("suite:concrete", tmp_path)
    assert not list(kept.iterdir())


def test_a_changed_file_is_neither_used_nor_replaced(server, kept, tmp_path):
    kept.mkdir()
    (kept / "concrete.txt").write_bytes(CONTENT[:-20])
    with pytest.raises(InputError, match="is not the published file"):
        task_of("suite:concrete", tmp_path)
    assert (kept / "concrete.txt").read_bytes() == CONTENT[:-20]


def test_the_suites_names(tmp_path):
    config = with_patterns_expanded(load_config(preset_path("tables")), tmp_path)
    kinds = [
        public_tables.suite()[task.name.removeprefix("suite:")].kind for task in config.grid.tasks
    ]
    assert (kinds.count("regression"), kinds.count("classification")) == (12, 10)
    with pytest.raises(InputError, match=r"no table 'leter'.*letter"):
        task_of("suite:leter", tmp_path)


def test_the_large_tables_are_a_set_that_no_pattern_matches(tmp_path):
    def names(tasks):
        config = parse_config({"grid": {"tasks": tasks, "budgets": 80}})
        tasks = with_patterns_expanded(config, tmp_path).grid.tasks
        return {task.name.removeprefix("suite:") for task in tasks}

    large = {"covertype", "diamonds", "kegg", "kin40k", "poker", "sgemm"}
    assert names("suite:large") == large
    assert names("suite:*") == public_tables.suite().keys() - large
    assert names(["suite:k*", "suite:kegg"]) == {"kin8nm", "kr_vs_kp", "kegg"}
    with pytest.raises(InputError, match="covertype"):
        public_tables.suite_table("large")


def test_a_users_categories_add_to_a_tables_own(kept, tmp_path, monkeypatch):
    rows = homes().assign(suit=np.resize([1, 2, 3, 4], 150), rank=np.resize([1, 2, 3], 150))
    kept.mkdir()
    (kept / "poker.data").write_bytes(content := csv(rows).encode())
    facts = {"sha256": hashlib.sha256(content).hexdigest(), "categorical": ["suit"]}
    local = replace(public_tables.suite()["poker"], target="town", **facts)
    monkeypatch.setitem(public_tables.suite(), "poker", local)

    def categories(**options):
        frame = task_of({"name": "suite:poker", **options}, tmp_path).table.rows.typed.frame
        return [name for name in ("suit", "rank") if frame[name].dtype == "str"]

    assert (categories(), categories(categorical="rank")) == (["suit"], ["suit", "rank"])


def openml_replies():
    rows = homes().assign(town=lambda t: t["town"].map({"Ash": 0, "Elm": 1, "Oak": 2}))
    kinds = {name: "{0,1,2}" if name == "town" else "numeric" for name in rows}
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    arff = f"@relation homes\n{header}@data\n{csv(rows, header=False)}".encode()
    described = {"id": "7", "name": "towns", "version": "1", "description": "", "format": "ARFF"}
    described |= {"status": "active", "md5_checksum": hashlib.md5(arff).hexdigest()}
    described["url"] = "https://www.openml.org/data/v1/download/7/towns.arff"
    features = [
        {"index": str(index), "name": name, "is_target": str(name == "town").lower()}
        | {"data_type": "nominal" if name == "town" else "numeric", "number_of_missing_values": "0"}
        | {"is_ignore": "false", "is_row_identifier": "false"}
        for index, name in enumerate(rows)
    ]
    qualities = [{"name": "NumberOfInstances", "value": len(rows)}]
    replies = {
        "7": {"data_set_description": described},
        "features/7": {"data_features": {"feature": features}},
        "qualities/7": {"data_qualities": {"quality": qualities}},
    }
    as_bytes = {
        f"/api/v1/json/data/{p}": json.dumps(reply).encode() for p, reply in replies.items()
    }
    return as_bytes | {"/data/v1/download/7/towns.arff": arff}


class Openml(urllib.request.BaseHandler):
    """Answers in place of the network."""

    def __init__(self):
        self.replies = openml_replies()

    def default_open(self, request):
        if not self.replies:
            raise URLError("no route to host")
        if request.selector not in self.replies:
            raise HTTPError(request.full_url, 412, "unknown dataset", Message(), None)
        return addinfourl(io.BytesIO(self.replies[request.selector]), Message(), request.full_url)


@pytest.fixture
def openml():
    opener, handler = urllib.request.OpenerDirector(), Openml()
    opener.add_handler(handler)
    urllib.request.install_opener(opener)
    yield handler
    urllib.request.install_opener(None)


def test_an_openml_table_brings_its_name_and_its_target_and_is_kept(openml, kept, tmp_path):
    task = task_of("openml:7", tmp_path)
    assert (task.label, task.inputs, task.outputs) == ("towns", 3, 3)
    openml.replies = {}
    assert task_of({"name": "openml:7", "target": "price"}, tmp_path).outputs == 1
    with pytest.raises(InputError, match="colour"):
        task_of({"name": "openml:7", "target": "colour"}, tmp_path)
    with pytest.raises(InputError, match=rf"{kept}.*https://www.openml.org/d/8"):
        task_of("openml:8", tmp_path)


@pytest.mark.parametrize(("number", "cause"), [("9", "not found"), ("iris", "by its number")])
def test_an_unknown_openml_table(openml, tmp_path, number, cause):
    with pytest.raises(InputError, match=cause):
        task_of(f"openml:{number}", tmp_path)


def test_an_openml_table_is_read_as_its_file_is(openml, kept, tmp_path):
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 99, 150)
    rows = homes().assign(day=days.astype(str), town=np.resize(["0", "1", "2", "?"], 150))
    kinds = {"town": "{0,1,2}", "area": "integer", "day": 'date "yyyy-MM-dd"'}
    header = "".join(f"@attribute {name} {kinds.get(name, 'real')}\n" for name in rows)
    arff = f"@relation homes\n{header}@data\n{csv(rows, header=False)}".encode()
    about = json.loads(openml.replies["/api/v1/json/data/7"])
    about["data_set_description"]["md5_checksum"] = hashlib.md5(arff).hexdigest()
    openml.replies["/api/v1/json/data/7"] = json.dumps(about).encode()
    with pytest.raises(InputError, match="wrong checksum"):
        task_of("openml:7", tmp_path)
    openml.replies["/data/v1/download/7/towns.arff"] = arff
    (tmp_path / "t.arff").write_bytes(arff)
    fetched = task_of("openml:7", tmp_path)
    assert fetched.ref == task_of({"name": "t.arff", "target": "town"}, tmp_path).ref
    assert (fetched.table.summary["dates"], fetched.table.summary["rows"]) == (["day"], 113)
