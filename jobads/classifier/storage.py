"""The model file: a skops archive of the pipeline, plus two members that `Model` is read from.

skops ignores the added members and does not write them, so a pipeline that a user refits and
dumps again is never paired with outdated coefficients.
"""

import io
import json
import stat
import warnings
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jobads.classifier.confidence import DEFAULT_THRESHOLD
from jobads.classifier.encoder import EncoderReference
from jobads.classifier.evaluation import CategoryScores, Evaluation
from jobads.classifier.linear import Block, LinearEnsemble, WordModel
from jobads.classifier.metadata import FORMAT_VERSION, NewerFormatError, parse_metadata
from jobads.classifier.model import Model
from jobads.common.errors import UserError

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

# The types that the pipeline needs beyond those that skops trusts by default.
TRUSTED_TYPES = [
    "numpy.insert",
    "numpy.sum",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.utils._bunch.Bunch",
]
MAX_MODEL_BYTES = 2 * 10**9  # of the file, and of its members when they are decompressed
_METADATA_MEMBER, _ARRAYS_MEMBER = "jobads.json", "jobads.npz"
_ENSEMBLE_ARRAYS = ("weights", "intercepts", "inverse_temperatures")
_REMEDY = "Train it again with 'jobads train'."
_READ_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError,
    ImportError, RuntimeError,
)  # fmt: skip


@dataclass(frozen=True)
class StoredModel:
    model: Model
    confidence_threshold: float = DEFAULT_THRESHOLD
    title_confidence_threshold: float = DEFAULT_THRESHOLD  # for an ad without a description
    evaluation: Evaluation | None = None
    encoder: EncoderReference | None = None
    is_sample: bool = False


def is_model_file(path: Path) -> bool:
    """Return whether this version of jobads can load `path` as a model."""
    try:
        deserialize_model(read_model_file(path), str(path))
    except (OSError, UserError):
        return False
    return True


def read_model_file(path: Path) -> bytes:
    if not stat.S_ISREG((status := path.stat()).st_mode):
        raise UserError(f"{path} is not a regular file, so it cannot be a model.")
    _check_size(status.st_size, str(path))
    return path.read_bytes()


def _check_size(byte_count: int, filename: str) -> None:
    if byte_count > MAX_MODEL_BYTES:
        raise UserError(
            f"{filename} holds {byte_count:,} bytes; a model's limit is {MAX_MODEL_BYTES:,}."
        )


def _open_archive(content: bytes, filename: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_size(sum(member.file_size for member in archive.infolist()), filename)
    return archive


def serialize_model(pipeline: "Pipeline", stored: StoredModel) -> bytes:
    import skops.io

    model, word_model = stored.model, stored.model.word_model
    metadata = {
        "format": FORMAT_VERSION,
        "categories": model.categories,
        "confidence_threshold": stored.confidence_threshold,
        "title_confidence_threshold": stored.title_confidence_threshold,
        "evaluation": stored.evaluation and asdict(stored.evaluation),
        "encoder": stored.encoder and asdict(stored.encoder),
        "embedding_weight": model.embedding_weight,
        "is_sample": stored.is_sample,
        "blocks": list(map(vars, word_model.blocks)),
    }
    arrays = {"idf": word_model.idf, "is_informative": word_model.is_informative}
    for prefix, ensemble in (("word", word_model.ensemble), ("embedding", model.embedding_model)):
        if ensemble:
            arrays |= {f"{prefix}_{name}": getattr(ensemble, name) for name in _ENSEMBLE_ARRAYS}
    buffer = io.BytesIO(skops.io.dumps(pipeline, compression=zipfile.ZIP_DEFLATED, compresslevel=1))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(_METADATA_MEMBER, json.dumps(metadata))
        with archive.open(_ARRAYS_MEMBER, "w", force_zip64=True) as member:
            np.savez(member, allow_pickle=False, **arrays)
    return buffer.getvalue()


def deserialize_model(content: bytes, filename: str) -> StoredModel:
    try:
        with _open_archive(content, filename) as archive:
            if _METADATA_MEMBER not in archive.namelist():
                return StoredModel(_convert_pipeline(load_pipeline(content, filename), filename))
            metadata = parse_metadata(archive.read(_METADATA_MEMBER))
            with _open_archive(archive.read(_ARRAYS_MEMBER), filename) as arrays_archive:
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(arrays_archive.open(name))
                    for name in arrays_archive.namelist()
                }
        return _build_stored_model(metadata, arrays)
    except NewerFormatError:
        raise UserError(f"{filename} was written by a newer jobads. Upgrade jobads.") from None
    except _READ_ERRORS as error:
        raise UserError(
            f"{filename} is damaged, or is not a skops file ({error!s:.200}). {_REMEDY}"
        ) from error


def _build_stored_model(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> StoredModel:
    """Raise ValueError unless the arrays are finite and have the shapes that `metadata` implies."""

    def get_array(name: str, *shape: int) -> np.ndarray:
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} must be a finite array of shape {shape}")
        return arrays[name]

    def build_ensemble(prefix: str, feature_count: int) -> LinearEnsemble:
        shape = len(arrays[f"{prefix}_intercepts"]), len(metadata["categories"])
        return LinearEnsemble(
            get_array(f"{prefix}_weights", feature_count, *shape),
            get_array(f"{prefix}_intercepts", *shape),
            get_array(f"{prefix}_inverse_temperatures", shape[0]),
        )

    blocks = [Block(**item) for item in metadata["blocks"]]
    column_count = sum(len(block.terms) for block in blocks)
    word_model = WordModel(
        blocks,
        get_array("idf", column_count),
        get_array("is_informative", column_count),
        build_ensemble("word", column_count),
        is_legacy=metadata["format"] == 2,
    )
    scores = metadata["evaluation"]
    scores["category_scores"] = [CategoryScores(**row) for row in scores["category_scores"]]
    encoder = embedding_model = None
    if metadata["encoder"]:
        encoder = EncoderReference(**metadata["encoder"])
        embedding_model = build_ensemble("embedding", len(arrays["embedding_weights"]))
    return StoredModel(
        Model(metadata["categories"], word_model, embedding_model, metadata["embedding_weight"]),
        metadata["confidence_threshold"],
        metadata["title_confidence_threshold"],
        Evaluation(**scores),
        encoder,
        metadata["is_sample"],
    )


def load_pipeline(content: bytes, filename: str) -> "Pipeline":
    """Load the archive's pipeline, whichever version of scikit-learn saved it."""
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning
    from skops.io.exceptions import UntrustedTypesFoundException

    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return skops.io.loads(content, trusted=TRUSTED_TYPES)
    except UntrustedTypesFoundException as error:
        raise UserError(f"{filename} was not loaded: it holds untrusted types. {error}") from None


def _convert_pipeline(pipeline: "Pipeline", filename: str) -> Model:
    from jobads.classifier.extraction import extract_word_model

    try:
        word_model = extract_word_model(pipeline)
    except _READ_ERRORS as error:
        raise UserError(
            f"{filename} does not hold the pipeline that jobads trains: {error}. "
            "Load it with skops, or train it again with 'jobads train'."
        ) from error
    return Model(list(map(str, pipeline.classes_)), word_model)
