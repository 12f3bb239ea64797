"""`JobClassifier`, the Python API that the commands call."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from jobads.ads.ad import Ad
from jobads.classifier import inputs, storage
from jobads.classifier.confidence import choose_threshold
from jobads.classifier.encoder import SentenceEncoder, create_encoder
from jobads.classifier.evaluation import Evaluation, evaluate_predictions
from jobads.classifier.folds import DEFAULT_SEED
from jobads.classifier.output_files import check_model_path
from jobads.classifier.tokens import load_bundled_stop_words
from jobads.common.errors import UserError
from jobads.common.files import replace_file
from jobads.common.notices import collect_notices
from jobads.common.progress import iterate_with_progress

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from jobads.classifier.report import Corrections

__all__ = ["JobClassifier", "Suggestion", "SuggestionResult", "UserError"]

SUGGESTION_COUNT = 3
BATCH_SIZE = 200
MIN_PROGRESS_AD_COUNT = 5000  # fewer ads finish before a progress bar would be useful


@dataclass(frozen=True)
class Suggestion:
    category: str
    probability: float
    words: list[str]  # the ad's words that support the category, strongest first


@dataclass(frozen=True)
class SuggestionResult:
    suggestions: list[Suggestion]  # likeliest first; empty if no word supports the likeliest
    is_confident: bool


class JobClassifier:
    """Suggests categories for job ads. Create one with `load` or `train`; threads may share it."""

    def __init__(self, content: bytes, filename: str, encoder: str | None = None) -> None:
        self._content, self._filename = content, filename
        stored = storage.deserialize_model(content, filename)
        self._model = stored.model
        self._encoder = None
        if stored.encoder:
            self._encoder = SentenceEncoder(encoder or stored.encoder.name, stored.encoder)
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
        content = storage.read_model_file(Path(path))
        return cls(content, str(path), os.fspath(encoder) if encoder else None)

    @classmethod
    def train(
        cls,
        data: inputs.LabelledData,
        *,
        column_names: Mapping[str, str] | None = None,
        encoding: str | None = None,
        encoder: bool | str | os.PathLike[str] = False,
        seed: int = DEFAULT_SEED,
        corrections: "Corrections | None" = None,
    ) -> Self:
        """Fit and cross-validate a model on a path, a DataFrame or a list of dictionaries.

        `column_names` maps roles such as "title" to columns or keys. `encoder` is True for the
        default sentence encoder, or a Hugging Face name or a directory. `corrections` is a reviewed
        audit report, as a path or a DataFrame.
        """
        from jobads.classifier.corpus import build_corpus
        from jobads.classifier.report import read_report
        from jobads.classifier.review import match_report
        from jobads.classifier.training import Trainer

        sentence_encoder = create_encoder(encoder)
        with collect_notices() as notices:
            report = None if corrections is None else read_report(corrections)
            collection = inputs.read_labelled_ads(data, column_names, encoding)
            corpus = build_corpus(collection.ads)
            review = match_report(report, corpus.ads, corpus.duplicate_groups)
        trainer = Trainer(corpus, seed, sentence_encoder, review.get_categories(corpus.ads))
        whole, title = trainer.cross_validate()
        stored = storage.StoredModel(
            trainer.model,
            choose_threshold(whole),
            choose_threshold(title),
            evaluate_predictions(
                trainer.filed_labelling,
                whole,
                title,
                omitted_categories=trainer.labelling.omitted_categories,
                needs_evidence=not sentence_encoder,
            ),
            sentence_encoder.reference if sentence_encoder else None,
            collection.is_sample,
        )
        pipeline = trainer.pipeline
        del trainer, corpus  # their count matrices would add to the peak memory of serialising
        classifier = cls(storage.serialize_model(pipeline, stored), "The trained model")
        classifier.notices = notices
        return classifier

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file atomically. An existing file is replaced only if it is a model."""
        check_model_path(Path(path))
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
        return self._suggest_for_ads([inputs.create_ad(fields)])[0]

    def suggest_batch(
        self, ads: inputs.Records, *, column_names: Mapping[str, str] | None = None
    ) -> list[SuggestionResult]:
        """Return one result for each DataFrame row, or each mapping of `suggest`'s arguments."""
        records = inputs.read_unlabelled_ads(ads, column_names)
        starts: Iterable[int] = range(0, len(records), BATCH_SIZE)
        if len(records) >= MIN_PROGRESS_AD_COUNT:
            starts = iterate_with_progress(starts, "Suggesting")
        batches = (records[start : start + BATCH_SIZE] for start in starts)
        return [result for batch in batches for result in self._suggest_for_ads(batch)]

    def _suggest_for_ads(self, ads: Sequence[Ad]) -> list[SuggestionResult]:
        categories, word_model = self._model.categories, self._model.word_model
        features = word_model.vectorize_ads(ads)
        embeddings = self._encoder.encode_ads(ads) if self._encoder else None
        probabilities = self._model.compute_probabilities(features, embeddings)
        results = []
        for row, indices in enumerate((-probabilities).argsort()[:, :SUGGESTION_COUNT].tolist()):
            word_lists = word_model.find_evidence(ads[row], features, row, indices)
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
            # A model from before version 0.3.0 accepts evidence for any suggestion, as it did then.
            has_evidence = any(word_lists) if word_model.is_legacy else bool(word_lists[0])
            if not (has_evidence or (self._encoder and self._has_content_word(ads[row]))):
                suggestions = []
            results.append(SuggestionResult(suggestions, is_confident))
        return results

    def _has_content_word(self, ad: Ad) -> bool:
        words = self._model.word_model.tokenize_text(f"{ad.title} {ad.description}")
        return not load_bundled_stop_words().issuperset(filter(None, words))
