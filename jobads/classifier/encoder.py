"""A pretrained sentence encoder on ONNX Runtime, from Hugging Face or a local directory."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from jobads.ads.ad import Ad
from jobads.common.errors import UserError

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MAX_TOKEN_COUNT = 128
TITLE_WEIGHT = 0.6
_ONNX_FILENAMES: Sequence[str] = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER_FILENAME = "tokenizer.json"
# ONNX Runtime and huggingface_hub (with hf-xet) send telemetry unless these are set on import.
_TELEMETRY_OPT_OUT_VARIABLES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


@dataclass(frozen=True)
class EncoderReference:
    """What a model file records of its encoder."""

    name: str  # a Hugging Face repository, or an absolute directory path
    sha256: str  # of the ONNX file
    filename: str | None  # of the ONNX file; None in a model from version 0.2.0
    revision: str | None  # the repository's commit; None for a directory too


class SentenceEncoder:
    def __init__(self, name: str, expected: EncoderReference | None = None) -> None:
        """Load the encoder `name`. Given `expected`, load the same ONNX file or raise UserError."""
        for variable in _TELEMETRY_OPT_OUT_VARIABLES:
            os.environ.setdefault(variable, "1")
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise UserError(
                f"The encoder needs the extra 'encoder' ({error}). In the jobads checkout, run: "
                'pip install ".[encoder]". ONNX Runtime needs Python 3.13 or 3.14.'
            ) from None
        onnxruntime.disable_telemetry_events()  # for a program that imported it first
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        onnx_path, self.reference = _find_onnx_file(name, expected)
        _, tokenizer_path = next(_find_files(name, [_TOKENIZER_FILENAME], self.reference.revision))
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

    def encode_ads(self, ads: Iterable[Ad]) -> np.ndarray:
        """Return one row for each ad: the embeddings of its title and of the start of its text."""
        rows = []
        for ad in ads:
            text = ". ".join(filter(None, [ad.title, ad.description]))
            title_embedding = text_embedding = self.encode_text(text)
            if ad.title and ad.description:
                title_embedding = self.encode_text(ad.title)
            rows.append(np.concatenate([TITLE_WEIGHT * title_embedding, text_embedding]))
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


def create_encoder(option: bool | str | os.PathLike[str]) -> SentenceEncoder | None:
    """Return the encoder that the `encoder` argument of `train` or `audit_ads` selects."""
    if isinstance(option, bool) or not option:
        return SentenceEncoder(DEFAULT_ENCODER) if option else None
    return SentenceEncoder(os.fspath(option))


def _find_onnx_file(name: str, expected: EncoderReference | None) -> tuple[Path, EncoderReference]:
    filenames, revision = _ONNX_FILENAMES, None
    if expected and expected.name == name:
        revision = expected.revision
        if expected.filename and expected.filename in _ONNX_FILENAMES:
            filenames = (expected.filename,)
    for filename, path in _find_files(name, filenames, revision):
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if expected is None or sha256 == expected.sha256:
            if not _is_directory_name(name):  # the cache's layout is snapshots/REVISION/FILENAME
                revision = path.parts[-1 - len(Path(filename).parts)]
            return path, EncoderReference(name, sha256, filename, revision)
    raise UserError(
        f"The ONNX file of {name} differs from the one that the model was trained with. "
        "Restore that file, or train the model again."
    )


def _is_directory_name(name: str) -> bool:
    return Path(name).is_absolute() or name.startswith(".")


def _find_files(
    name: str, filenames: Sequence[str], revision: str | None
) -> Iterator[tuple[str, Path]]:
    """Yield those of `filenames` that the directory or Hugging Face repository `name` has.

    Cached files come first, since they need no network. Raise UserError if there is none.
    """
    from huggingface_hub import hf_hub_download

    cause, is_found = "no such file", False
    if _is_directory_name(name):
        for filename in filenames:
            if Path(name, filename).is_file():
                is_found = True
                yield filename, Path(name, filename)
    else:
        for is_local, filename in product((True, False), filenames):
            try:
                path = hf_hub_download(name, filename, revision=revision, local_files_only=is_local)
            except Exception as error:  # the hub's and its HTTP client's
                cause = str(error).partition("\n")[0]
            else:
                is_found = True
                yield filename, Path(path)
    if not is_found:
        raise UserError(
            f"Cannot get {' or '.join(filenames)} of the encoder {name}: {cause}\nConnect to "
            f"Hugging Face, or copy tokenizer.json and {_ONNX_FILENAMES[0]} of {DEFAULT_ENCODER} "
            "into a directory and give it as --encoder-model."
        )
