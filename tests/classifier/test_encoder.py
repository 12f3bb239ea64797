"""The optional sentence encoder."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256

import pytest

from jobads import JobClassifier, UserError
from jobads.classifier.encoder import (
    DEFAULT_ENCODER,
    EncoderReference,
    SentenceEncoder,
    _find_onnx_file,
)
from jobads.classifier.model import choose_embedding_weight
from tests.classifier.helpers import needs_encoder
from tests.helpers import SAMPLE


def test_without_the_extra_the_message_says_what_to_install(invoke_command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UserError, match=r'pip install "\.\[encoder\]"'):
        invoke_command("train", SAMPLE, "--model", "model.skops", "--encoder")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@needs_encoder
def test_telemetry_is_disabled_before_the_libraries_are_imported(tmp_path):
    code = """
import os, sys
from jobads import JobClassifier, UserError

def print_variable(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(print_variable)
try:
    JobClassifier.train([], encoder=".")
except UserError:
    print(sys.modules["huggingface_hub"].constants.HF_HUB_DISABLE_TELEMETRY)
"""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.endswith(("DISABLE_TELEMETRY", "DO_NOT_TRACK"))
    }
    command = [sys.executable, "-c", code]
    stdout = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert stdout.split() == ["1", "True"]


def test_the_encoder_has_more_weight_with_fewer_ads():
    weights = list(map(choose_embedding_weight, [10, 100, 300, 500, 50_000]))
    assert weights == pytest.approx([0.5, 0.5, 0.4, 0.3, 0.3])


@needs_encoder
def test_missing_and_invalid_files(tmp_path, monkeypatch):
    def refuse_download(*_, **__):
        raise OSError("the network is unreachable")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse_download)
    with pytest.raises(UserError, match=r"(?s)unreachable.*--encoder-model"):
        SentenceEncoder(DEFAULT_ENCODER)
    with pytest.raises(UserError, match=r"model\.onnx.*no such file"):
        SentenceEncoder(str(tmp_path))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("invalid")
    with pytest.raises(UserError, match="Cannot load the encoder"):
        SentenceEncoder(str(tmp_path))


@needs_encoder
def test_the_recorded_file_and_revision_are_loaded(tmp_path, monkeypatch):
    """The cache has the preferred variant, and a newer revision of the recorded one."""
    cached_files = [("new", "onnx/model_quantized.onnx"), ("new", "onnx/model.onnx")]

    def download_file(_, filename, revision, local_files_only):
        key = (revision or "new", filename)
        if local_files_only and key not in cached_files:
            raise OSError("not cached")
        (path := tmp_path.joinpath("snapshots", *key)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(" ".join(key))
        return path

    def create_reference(content, filename, revision):
        return EncoderReference("a/b", sha256(content).hexdigest(), filename, revision)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_file)
    expected = create_reference(
        b"new onnx/model_quantized.onnx", "onnx/model_quantized.onnx", "new"
    )
    assert _find_onnx_file("a/b", None)[1] == expected
    expected = create_reference(b"old onnx/model.onnx", "onnx/model.onnx", "old")
    assert _find_onnx_file("a/b", expected)[1] == expected
    # Version 0.2.0 recorded only the digest.
    _, found = _find_onnx_file("a/b", create_reference(b"new onnx/model.onnx", None, None))
    assert found.filename == "onnx/model.onnx"
    with pytest.raises(UserError, match="differs from the one"):
        _find_onnx_file("a/b", create_reference(b"other", None, None))


@pytest.mark.slow
@needs_encoder
def test_training_by_name_and_from_a_directory(invoke_command, sample_table, tmp_path):
    from huggingface_hub import hf_hub_download

    sample_table[::4].to_csv("ads.csv", index=False)
    invoke_command("train", "ads.csv", "--model", "named.skops", "--encoder")
    named = JobClassifier.load("named.skops")
    assert named._model.embedding_weight == 0.5
    assert (
        named.evaluation.title_accuracy > JobClassifier.train("ads.csv").evaluation.title_accuracy
    )
    [best, *_] = named.suggest("Paediatrician").suggestions  # a word that no training ad has
    assert (best.category, best.words) == ("Healthcare_Nursing", [])
    assert named.suggest("the and of").suggestions == []
    batch = named.suggest_batch([{"title": "Paediatrician"}, {"description": "tax " * 5000}])
    assert batch[0].suggestions[0].probability == pytest.approx(best.probability)

    (tmp_path / "encoder" / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        cached_path = hf_hub_download(DEFAULT_ENCODER, name, local_files_only=True)
        shutil.copy(cached_path, tmp_path / "encoder" / name)
    invoke_command("train", "ads.csv", "--model", "local.skops", "--encoder-model", "encoder")
    assert JobClassifier.load("local.skops").evaluation == named.evaluation
    (tmp_path / "encoder").rename("moved")
    with pytest.raises(UserError, match="no such file"):
        JobClassifier.load("local.skops")
    arguments = ["--model", "local.skops", "--encoder-model", "moved", "--title", "Paediatrician"]
    [result] = json.loads(invoke_command("suggest", "--json", *arguments).stdout)
    assert result["suggestions"][0]["probability"] == round(best.probability, 4)
    with open("moved/onnx/model_quantized.onnx", "ab") as file:
        file.write(b"\x32\x01x")  # a protobuf field: the model's doc_string
    with pytest.raises(UserError, match="differs from the one"):
        JobClassifier.load("local.skops", encoder="moved")
