from unittest.mock import Mock

import pytest
import torch

from trainables.errors import StudyError
from trainables.execute import execute
from trainables.specs import TheorySpec


def test_a_fault_that_sticks_to_the_gpu_ends_the_process_and_fails_no_later_run(monkeypatch):
    synchronize = Mock(side_effect=[None, RuntimeError("CUDA error: illegal address\nmore")])
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "synchronize", synchronize)
    monkeypatch.setattr(torch.cuda, "empty_cache", Mock())
    with pytest.raises(StudyError, match="illegal address"):
        execute([TheorySpec(d=2)] * 3)
    assert (synchronize.call_count, torch.cuda.empty_cache.call_count) == (2, 1)
