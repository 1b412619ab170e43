import gc
import os
import tempfile

# Before any test imports them: one thread a process, as two test workers share the machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLCONFIGDIR", f"{tempfile.gettempdir()}/depthsep-test-fonts")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports to its maker
os.environ.pop("RAY_ADDRESS", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a hundred processes would each compile the code


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that torch, Ray and pandas imported
