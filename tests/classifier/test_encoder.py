"""The optional sentence encoder."""

import json
import shutil
import sys

import pytest

from jobads import JobClassifier, UserError
from jobads.classifier.encoder import DEFAULT_ENCODER, SentenceEncoder
from tests.helpers import SAMPLE


def test_without_the_extra_the_message_says_what_to_install(invoke_command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UserError, match=r'pip install "\.\[encoder\]"'):
        invoke_command("train", SAMPLE, "--model", "model.skops", "--encoder")
    assert not list(tmp_path.iterdir())


def test_missing_and_invalid_files(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")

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


@pytest.mark.slow
def test_training_by_name_and_from_a_directory(invoke_command, sample_table, tmp_path):
    pytest.importorskip("onnxruntime")
    from huggingface_hub import hf_hub_download

    sample_table[::4].to_csv("ads.csv", index=False)
    invoke_command("train", "ads.csv", "--model", "named.skops", "--encoder")
    named = JobClassifier.load("named.skops")
    assert named.evaluation.accuracy > JobClassifier.train("ads.csv").evaluation.accuracy
    [best, *_] = named.suggest("Paediatrician").suggestions  # a word that no training ad has
    assert (best.category, best.words) == ("Healthcare_Nursing", [])
    assert named.suggest("the and of").suggestions == []
    batch = named.suggest_batch([{"title": "Paediatrician"}, {"description": "tax " * 5000}])
    assert batch[0].suggestions[0].probability == pytest.approx(best.probability)

    (tmp_path / "encoder" / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(DEFAULT_ENCODER, name), tmp_path / "encoder" / name)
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
