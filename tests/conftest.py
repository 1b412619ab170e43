import gc
import io
import os
import tempfile

import pytest

# Before any test imports them: one thread a process, as two test workers share the machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLCONFIGDIR", f"{tempfile.gettempdir()}/depthsep-test-fonts")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports to its maker
os.environ.pop("RAY_ADDRESS", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a hundred processes would each compile the code
gc.set_threshold(100_000)  # as the command does


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that torch, Ray and pandas imported


@pytest.fixture
def unrendered(monkeypatch):
    """Build a report's figures but save blank files, as laying them out is most of its time."""
    from PIL import Image

    from analysis.report import drawing
    from trainables.paths import write_atomically

    def save_blank(stem, draw):
        draw()
        blank = io.BytesIO()
        Image.new("L", (1, 1)).save(blank, "png")
        for suffix in (".png", ".pdf"):
            write_atomically(stem.with_suffix(suffix), blank.getvalue())
        return ""

    monkeypatch.setattr(drawing, "_save", save_blank)


@pytest.fixture
def few_teachers(monkeypatch):
    """Train each kind of teacher once in `fit`, and not on each of four parts of the rows."""
    monkeypatch.setattr("depthsep.fitting.training.ensemble.fold_count", lambda *_: 1)


@pytest.fixture(autouse=True)
def check_users_code_in_this_process(request, monkeypatch):
    """The process that checks a user's task or model takes seconds to import torch."""
    from trainables.config import isolation

    if not request.node.get_closest_marker("isolated"):
        monkeypatch.setattr(isolation, "check_in_child", lambda check, *_: isolation.call(check))
