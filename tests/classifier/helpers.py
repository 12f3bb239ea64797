"""Markers and functions that several test modules of the classifier use."""

from importlib.util import find_spec

import pytest

# pytest.importorskip would import ONNX Runtime before its telemetry is disabled.
needs_encoder = pytest.mark.skipif(
    find_spec("onnxruntime") is None, reason="the extra 'encoder' is not installed"
)
