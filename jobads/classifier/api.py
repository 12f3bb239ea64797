"""`JobClassifier`, the Python API that the commands call."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from jobads.ads.markup import convert_to_plain_text
from jobads.ads.record import Ad, AdCollection
from jobads.ads.tables.table import format_cell
from jobads.classifier import storage
from jobads.classifier.confidence import choose_threshold
from jobads.classifier.encoder import DEFAULT_ENCODER, SentenceEncoder
from jobads.classifier.evaluation import Evaluation, evaluate_predictions
from jobads.classifier.folds import DEFAULT_SEED, TooFewAdsError
from jobads.classifier.linear import load_stop_words, tokenize_text
from jobads.common.errors import UserError
from jobads.common.files import replace_file

if TYPE_CHECKING:
    from pandas import DataFrame
    from sklearn.pipeline import Pipeline

__all__ = ["JobClassifier", "Suggestion", "SuggestionResult", "TooFewAdsError", "UserError"]

SUGGESTION_COUNT = 3
BATCH_SIZE = 200
_FIELDS = ("title", "description", "company")


@dataclass(frozen=True)
class Suggestion:
    category: str
    probability: float
    words: list[str]  # the ad's words that support the category, strongest first


@dataclass(frozen=True)
class SuggestionResult:
    suggestions: list[Suggestion]  # likeliest first; empty if the ad has no informative word
    is_confident: bool


class JobClassifier:
    """Suggests categories for job ads. Create one with `load` or `train`; threads may share it."""

    def __init__(self, content: bytes, filename: str, encoder: str | None = None) -> None:
        self._content, self._filename = content, filename
        stored = storage.deserialize_model(content, filename)
        self._model = stored.model
        self._encoder = None
        if stored.encoder:
            self._encoder = SentenceEncoder(encoder or stored.encoder.name)
            if self._encoder.reference.sha256 != stored.encoder.sha256:
                raise UserError(
                    f"The ONNX file of {self._encoder.reference.name} differs from the one that "
                    f"{filename} was trained with. Restore that file, or train the model again."
                )
        elif encoder:
            raise UserError(f"{filename} was trained without an encoder, so it cannot use one.")
        self.categories: list[str] = list(stored.model.categories)
        self.confidence_threshold: float = stored.confidence_threshold
        self.title_confidence_threshold: float = stored.title_confidence_threshold
        self.evaluation: Evaluation | None = stored.evaluation  # None in a file from version 0.1.0
        self.is_sample: bool = stored.is_sample  # whether it was trained on the bundled sample
        self.notices: list[str] = []  # what `train` skipped in its input

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, encoder: str | os.PathLike[str] | None = None
    ) -> Self:
        """Load a model file. `encoder` overrides the location that it records for its encoder."""
        return cls(Path(path).read_bytes(), str(path), os.fspath(encoder) if encoder else None)

    @classmethod
    def train(
        cls,
        data: "str | os.PathLike[str] | DataFrame | list[Ad] | AdCollection",
        *,
        column_names: Mapping[str, str] | None = None,
        encoding: str | None = None,
        encoder: bool | str | os.PathLike[str] = False,
        seed: int = DEFAULT_SEED,
    ) -> Self:
        """Cross-validate and fit a model on a directory, a zip file, a table or a DataFrame.

        `column_names` maps roles such as "title" to a table's columns. `encoder` is True for the
        default sentence encoder, or a Hugging Face name or a directory.
        """
        from jobads.ads.reader import read_ads, read_dataframe
        from jobads.classifier.training import Trainer

        sentence_encoder = encode_ads = None
        if encoder:
            name = DEFAULT_ENCODER if encoder is True else os.fspath(encoder)
            sentence_encoder = SentenceEncoder(name)
            encode_ads = sentence_encoder.encode_ads
        if isinstance(data, str | os.PathLike):
            collection = read_ads(
                Path(data),
                labelled=True,
                column_names=column_names or {},
                encoding=encoding,
                option_format="column_names[{!r}]",
            )
        elif isinstance(data, AdCollection):
            collection = data
        elif isinstance(data, list):
            collection = AdCollection(data)
        else:
            collection = read_dataframe(data, labelled=True, column_names=column_names or {})

        trainer = Trainer(collection.ads, seed, encode_ads)
        model = trainer.fit_final_model()
        predictions = trainer.cross_validate()
        threshold = choose_threshold(predictions.labels, predictions.probabilities)
        stored = storage.StoredModel(
            model,
            threshold,
            choose_threshold(predictions.labels, predictions.title_probabilities),
            evaluate_predictions(trainer.folds, predictions.probabilities, threshold),
            sentence_encoder.reference if sentence_encoder else None,
            collection.is_sample,
        )
        classifier = cls(storage.serialize_model(trainer.pipeline, stored), "The trained model")
        return classifier

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, replacing `path` atomically."""
        with replace_file(Path(path)) as temporary_path:
            temporary_path.write_bytes(self._content)

    @cached_property
    def pipeline(self) -> "Pipeline":
        """The scikit-learn pipeline, without the encoder. Changing it does not affect `self`."""
        return storage.load_pipeline(self._content, self._filename)

    def suggest(
        self, title: str | None = None, description: str | None = None, company: str | None = None
    ) -> SuggestionResult:
        """Suggest up to three categories for one ad. HTML is converted to plain text."""
        fields = {"title": title, "description": description, "company": company}
        return self._suggest_for_ads([create_ad(fields)])[0]

    def suggest_batch(
        self,
        ads: "Iterable[Ad | Mapping[str, object]] | DataFrame",
        *,
        column_names: Mapping[str, str] | None = None,
    ) -> list[SuggestionResult]:
        """Return one result for each DataFrame row, or each mapping of `suggest`'s arguments."""
        if hasattr(ads, "columns"):
            from jobads.ads.reader import read_dataframe

            if len(ads) == 0:  # type: ignore[arg-type]
                return []
            ads = read_dataframe(ads, labelled=False, column_names=column_names or {}).ads
        records = [ad if isinstance(ad, Ad) else create_ad(ad) for ad in ads]
        starts = range(0, len(records), BATCH_SIZE)
        batches = (records[start : start + BATCH_SIZE] for start in starts)
        return [result for batch in batches for result in self._suggest_for_ads(batch)]

    def _suggest_for_ads(self, ads: Sequence[Ad]) -> list[SuggestionResult]:
        categories, word_model = self._model.categories, self._model.word_model
        features = word_model.vectorize_ads(ads)
        embeddings = self._encoder.encode_ads(ads) if self._encoder else None
        probabilities = self._model.compute_probabilities(features, embeddings)
        results = []
        for row, indices in enumerate(np.argsort(-probabilities)[:, :SUGGESTION_COUNT].tolist()):
            word_lists = word_model.find_evidence(features, row, indices)
            suggestions = [
                Suggestion(categories[index], float(probabilities[row, index]), words)
                for index, words in zip(indices, word_lists, strict=True)
            ]
            is_title_only = not ads[row].description
            threshold = (
                self.title_confidence_threshold if is_title_only else self.confidence_threshold
            )
            is_confident = bool(word_lists[0]) and suggestions[0].probability >= threshold
            # Without evidence, the probabilities reflect only the intercepts and function words.
            has_evidence = any(word_lists) or (self._encoder and _has_content_word(ads[row]))
            results.append(SuggestionResult(suggestions if has_evidence else [], is_confident))
        return results


def train_and_save_model(data: Path | AdCollection, model_path: Path) -> str:
    """Train the default model, write it to `model_path`, and return a one-line summary.

    Raise TooFewAdsError, with `model_path` unchanged, if `data` cannot train a model.
    """
    classifier = JobClassifier.train(data)
    classifier.save(model_path)
    scores = classifier.evaluation
    assert scores is not None  # only a model file from version 0.1.0 has none
    summary = (
        f"Saved classifier ({model_path.name}): cross-validated accuracy {scores.accuracy:.3f}, "
        f"top-2 accuracy {scores.top_two_accuracy:.3f}."
    )
    if scores.omitted_categories:
        summary += f" Omitted, with too few ads: {', '.join(scores.omitted_categories)}."
    return summary


def create_ad(fields: Mapping[str, object]) -> Ad:
    """Return the ad with the given title, description and company, without HTML."""
    if not isinstance(fields, Mapping) or not fields.keys() & _FIELDS:
        raise UserError(f"Expected a mapping with any of the keys {_FIELDS}; got {fields!r:.80}.")
    return Ad(**{name: convert_to_plain_text(format_cell(fields.get(name))) for name in _FIELDS})


def _has_content_word(ad: Ad) -> bool:
    return not load_stop_words().issuperset(tokenize_text(f"{ad.title} {ad.description}"))
