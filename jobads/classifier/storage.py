"""The model file: a skops archive of the pipeline, plus two members that `Model` is read from.

skops ignores the added members and does not write them, so a pipeline that a user refits and
dumps again is never paired with outdated coefficients.
"""

import io
import json
import warnings
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jobads.ads.record import Ad
from jobads.classifier.confidence import DEFAULT_THRESHOLD
from jobads.classifier.encoder import EncoderReference
from jobads.classifier.evaluation import CategoryScores, Evaluation
from jobads.classifier.linear import FieldVocabulary, LinearEnsemble, WordModel
from jobads.classifier.model import Model
from jobads.common.errors import UserError

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

# The types that the pipeline needs beyond those that skops trusts by default.
TRUSTED_TYPES = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.utils._bunch.Bunch",
]
FORMAT_VERSION = 2  # format 1 is a skops archive with no added members
_METADATA_MEMBER, _ARRAYS_MEMBER = "jobads.json", "jobads.npz"
_ENSEMBLE_ARRAYS = ("weights", "intercepts", "inverse_temperatures")
_REMEDY = "Train it again with 'jobads train'."
_READ_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError,
    ImportError, NotImplementedError,
)  # fmt: skip


@dataclass(frozen=True)
class StoredModel:
    model: Model
    confidence_threshold: float = DEFAULT_THRESHOLD
    title_confidence_threshold: float = DEFAULT_THRESHOLD  # for an ad without a description
    evaluation: Evaluation | None = None
    encoder: EncoderReference | None = None
    is_sample: bool = False


@dataclass(frozen=True)
class ModelInfo:
    is_sample: bool  # False in a file from before version 0.3.0, which did not record it


def read_model_info(path: Path) -> ModelInfo | None:
    """Return None unless `path` is a model file that some version of jobads wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            if _METADATA_MEMBER in archive.namelist():
                metadata = json.loads(archive.read(_METADATA_MEMBER))
                return ModelInfo(metadata.get("is_sample", False))
        deserialize_model(path.read_bytes(), str(path))
    except (OSError, UserError, *_READ_ERRORS):
        return None
    return ModelInfo(is_sample=False)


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
        "is_sample": stored.is_sample,
        "vocabularies": list(map(vars, word_model.vocabularies)),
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
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if _METADATA_MEMBER not in archive.namelist():
                return StoredModel(_convert_pipeline(load_pipeline(content, filename), filename))
            metadata = json.loads(archive.read(_METADATA_MEMBER))
            if metadata["format"] > FORMAT_VERSION:
                raise UserError(f"{filename} was written by a newer jobads. Upgrade jobads.")
            arrays = dict(np.load(io.BytesIO(archive.read(_ARRAYS_MEMBER)), allow_pickle=False))

        def read_ensemble(prefix: str) -> LinearEnsemble:
            return LinearEnsemble(*(arrays[f"{prefix}_{name}"] for name in _ENSEMBLE_ARRAYS))

        vocabularies = [FieldVocabulary(**item) for item in metadata["vocabularies"]]
        word_model = WordModel(
            vocabularies, arrays["idf"], arrays["is_informative"], read_ensemble("word")
        )
        if scores := metadata["evaluation"]:
            scores["category_scores"] = [CategoryScores(**row) for row in scores["category_scores"]]
        encoder = metadata["encoder"] and EncoderReference(**metadata["encoder"])
        embedding_model = read_ensemble("embedding") if encoder else None
        return StoredModel(
            Model(metadata["categories"], word_model, embedding_model),
            metadata["confidence_threshold"],
            metadata["title_confidence_threshold"],
            scores and Evaluation(**scores),
            encoder,
            metadata.get("is_sample", False),
        )
    except _READ_ERRORS as error:
        raise UserError(f"{filename} is damaged, or is not a skops file. {_REMEDY}") from error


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
    """Extract a pipeline's coefficients, and verify that they give the pipeline's probabilities."""
    from jobads.classifier.pipeline import create_table, extract_word_model

    try:
        word_model = extract_word_model(pipeline)
        text = " ".join(word_model.words[:: len(word_model.words) // 50 + 1])
        probe = [Ad(title=text.upper(), description=f"{text} {text[:99]}", company=text)]
        probabilities = word_model.ensemble.compute_probabilities(word_model.vectorize_ads(probe))
        if np.allclose(probabilities, pipeline.predict_proba(create_table(probe)), atol=1e-6):
            return Model(list(map(str, pipeline.classes_)), word_model)
    except _READ_ERRORS:
        pass
    raise UserError(f"{filename} does not hold the pipeline that jobads trains. {_REMEDY}")
