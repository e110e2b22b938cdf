"""Choosing where a lab computes, and timing work there."""

from types import SimpleNamespace

import pytest
import torch

from labproof.errors import LabproofError
from labproof.lesson import choose_backend, measure
from labproof.lesson.backends import backend_name


@pytest.fixture
def without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


def test_auto_takes_the_cpu_without_a_gpu(without_a_gpu):
    assert str(choose_backend("auto")) == "cpu fp32"


def test_auto_takes_a_gpu_that_pytorch_reports(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_backend("auto").device.type == "cuda"


def test_a_backend_asked_for_by_name_is_never_swapped(without_a_gpu):
    with pytest.raises(LabproofError, match="sees no GPU"):
        choose_backend("cuda")


def test_a_mistyped_backend_gets_the_nearest_name():
    with pytest.raises(LabproofError, match="Did you mean 'onnx'"):
        choose_backend("onx")


def test_case_and_spaces_do_not_count_in_a_name():
    assert backend_name(" CPU ", offered=("auto", "cpu")) == "cpu"


def test_a_run_is_timed_after_a_warm_up_and_waits_for_the_device():
    events = []
    device = SimpleNamespace(synchronize=lambda: events.append("wait"))
    timing = measure(lambda: events.append("work"), device, repeats=2)
    assert events == ["wait", "work", "wait"] * 3
    assert len(timing.runs_ms) == 2
