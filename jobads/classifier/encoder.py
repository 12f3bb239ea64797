"""A pretrained sentence encoder on ONNX Runtime, from Hugging Face or a local directory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jobads.ads.record import Ad
from jobads.common.errors import UserError

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MAX_TOKEN_COUNT = 128
TITLE_WEIGHT = 0.6
_ONNX_FILENAMES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER_FILENAMES = ("tokenizer.json",)


@dataclass(frozen=True)
class EncoderReference:
    """What a model file records of its encoder."""

    name: str  # a Hugging Face repository, or an absolute directory path
    sha256: str  # of the ONNX file


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise UserError(
                f"The encoder needs the extra 'encoder' ({error}). In the jobads checkout, run: "
                'pip install ".[encoder]". ONNX Runtime needs Python 3.13 or 3.14.'
            ) from None
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        onnx_path = _find_file(name, _ONNX_FILENAMES)
        tokenizer_path = _find_file(name, _TOKENIZER_FILENAMES)
        with onnx_path.open("rb") as file:
            self.reference = EncoderReference(name, hashlib.file_digest(file, "sha256").hexdigest())
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise keep a web server's cores busy between requests.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(onnx_path, options)
            tokenizer = tokenizers.Tokenizer.from_file(tokenizer_path)
        except Exception as error:  # neither library has a narrower base class
            raise UserError(f"Cannot load the encoder {name}: {error}") from None
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MAX_TOKEN_COUNT)
        self._tokenizer = tokenizer.compile()

    def encode_ads(self, ads: Sequence[Ad]) -> np.ndarray:
        """Return one row for each ad: the embeddings of its title and of the start of its text."""
        rows = []
        for ad in ads:
            text = ". ".join(filter(None, [ad.title, ad.description]))
            title_embedding = TITLE_WEIGHT * self.encode_text(ad.title or text)
            rows.append(np.concatenate([title_embedding, self.encode_text(text)]))
        return np.array(rows)

    def encode_text(self, text: str) -> np.ndarray:
        """Return the L2-normalised mean of the token embeddings.

        Texts are not batched: a quantised model's output depends on the rest of the batch.
        """
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        values = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {item.name: values[item.name] for item in self._session.get_inputs()}
        embedding = self._session.run(None, inputs)[0][0].mean(axis=0)
        return embedding / np.linalg.norm(embedding)


def _find_file(name: str, filenames: Sequence[str]) -> Path:
    """Return the first of `filenames` in the directory or Hugging Face repository `name`."""
    from huggingface_hub import hf_hub_download

    cause = "no such file"
    if Path(name).is_absolute() or name.startswith("."):
        for filename in filenames:
            if Path(name, filename).is_file():
                return Path(name, filename)
    else:
        for is_local in (True, False):  # a cached file needs no network
            for filename in filenames:
                try:
                    return Path(hf_hub_download(name, filename, local_files_only=is_local))
                except Exception as error:  # the hub's and its HTTP client's
                    cause = str(error).partition("\n")[0]
    raise UserError(
        f"Cannot get {' or '.join(filenames)} of the encoder {name}: {cause}\nConnect to "
        f"Hugging Face, or copy tokenizer.json and {_ONNX_FILENAMES[0]} of {DEFAULT_ENCODER} "
        "into a directory and give it as --encoder-model."
    )
