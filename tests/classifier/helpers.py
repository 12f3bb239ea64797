"""Markers and functions that several test modules of the classifier use."""

from importlib.util import find_spec

import pytest

from jobads.ads.ad import Ad

# pytest.importorskip would import ONNX Runtime before its telemetry is disabled.
needs_encoder = pytest.mark.skipif(
    find_spec("onnxruntime") is None, reason="the extra 'encoder' is not installed"
)


def create_word(number):
    """Return a four-letter word that no other number has, and that is not a stop word."""
    return "".join("bcdfghjklm"[int(digit)] for digit in f"{number:04}")


def create_records(category, words, count, start=0, **fields):
    """Return ads that share `words`. Each has three words of its own, so none is a duplicate."""
    return [
        {
            "description": " ".join([words, *(create_word(number) + end for end in "xyz")]),
            "category": category,
            **fields,
        }
        for number in range(start, start + count)
    ]


def create_ads(category, words, count, start=0, **fields):
    return [Ad(**record) for record in create_records(category, words, count, start, **fields)]
