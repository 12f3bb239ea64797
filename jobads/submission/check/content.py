"""Checking the content of vocab.txt and count_vectors.txt against the best source there is."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from jobads.ads.job_ads import read_header, read_job_ads
from jobads.common.errors import UserError
from jobads.submission.check.counts import check_counts
from jobads.submission.check.faults import Faults, escape_text
from jobads.submission.check.formats import Vectors, Vocabulary, normalize_webindex
from jobads.submission.check.inputs import ReferenceInputs, read_reference_inputs, read_stop_list
from jobads.submission.check.lines import AdCounts, compare_lines
from jobads.submission.check.reference import Filtering, Reference, Tokenization
from jobads.submission.check.similarity import describe_similarity
from jobads.submission.check.vocabulary import (
    VocabularyDiagnosis,
    check_vocabulary,
    check_words_without_ads,
    describe_wrong_words,
)
from jobads.submission.check.word_counts import count_words

type Outputs = tuple[Vocabulary, Vectors]


def check_content(
    directory: Path, parameters: Mapping[str, str], outputs: Outputs, faults: Faults
) -> None:
    """Compare `outputs` with what the submission's ads give. `parameters` are Task 1's."""
    try:
        inputs = read_reference_inputs(directory, parameters)
    except (UserError, OSError) as error:
        cause = "\n".join(map(escape_text, str(error).split("\n")))
        faults.notices.append(f"Could not check whether the words and counts are right.\n{cause}")
        with suppress(UserError):  # the notice names an unreadable stop list once there are ads
            stop_words, _ = read_stop_list(directory, parameters)
            check_words_without_ads(outputs[0].words, stop_words, faults)
        _compare_with_job_ads(directory / "job_ads.txt", outputs, faults)
        return
    faults.notices.append(
        "The expected files follow the brief as we read it; the course's own are not public.\n"
        + "\n".join(map(escape_text, inputs.description.split("\n")))
    )
    compare_with_reference(inputs, outputs, faults)


def compare_with_reference(inputs: ReferenceInputs, outputs: Outputs, faults: Faults) -> None:
    """Explain each difference from the files that follow from `inputs`."""
    vocabulary, vectors = outputs
    actual_words, line_webindexes = set(vocabulary.words), set(vectors.webindexes)
    webindexes = [normalize_webindex(ad.webindex) for ad in inputs.ads]
    counted_rows = [row for row, webindex in enumerate(webindexes) if webindex in line_webindexes]
    reference = Reference(inputs.ads, inputs.stop_words, counted_rows)
    expected = reference.compute_vocabulary(Tokenization(), Filtering(), actual_words)
    expected_words = sorted(expected.select_words())

    diagnosis = VocabularyDiagnosis()
    if actual_words:
        diagnosis = check_vocabulary(reference, expected, actual_words, faults)
    vocabulary = _choose_vocabulary(outputs, expected_words, faults)
    actual = _decode_vectors(vocabulary, vectors)
    if vectors.webindexes:
        check_counts(reference, webindexes, vocabulary, actual, diagnosis, faults)
    expected_counts = reference.count_tokens(Tokenization()).select_words(expected_words)
    faults.notices.append(
        describe_similarity(
            actual_words, set(expected_words), actual, AdCounts(webindexes, expected_counts)
        )
    )


def compare_with_files(expected_outputs: Outputs, outputs: Outputs, faults: Faults) -> None:
    """List the differences. Their causes are unknown, since any parameters may be behind them."""
    actual_words, expected_words = set(outputs[0].words), set(expected_outputs[0].words)
    if actual_words and actual_words != expected_words:
        details = describe_wrong_words(sorted(actual_words ^ expected_words), actual_words)
        faults.add("vocab.txt", "", "\n".join(["differs from the expected file.", *details]), "")
    vocabulary = _choose_vocabulary(outputs, sorted(expected_words), faults)
    actual, expected = _decode_vectors(vocabulary, outputs[1]), _decode_vectors(*expected_outputs)
    if actual.webindexes:
        shared_words = [word for word in vocabulary.words if word in expected_words]
        compare_lines(actual, expected, shared_words, "according to the expected file", "", faults)
    if actual_words or actual.webindexes:
        faults.notices.append(describe_similarity(actual_words, expected_words, actual, expected))


def _compare_with_job_ads(path: Path, outputs: Outputs, faults: Faults) -> None:
    """Each line must count the `description_words` of its ad, if `path` has our format."""
    vocabulary, vectors = outputs
    if not (read_header(path) and vocabulary.words and vectors.webindexes):
        return
    try:
        webindexes = [normalize_webindex(cleaned.ad.webindex) for cleaned in read_job_ads(path)]
    except UserError:
        faults.add(path.name, "", "is incomplete or damaged", "run task1.ipynb again.")
        return
    counts = count_words(cleaned.description_words for cleaned in read_job_ads(path))
    words = list(dict.fromkeys([*vocabulary.words, *counts.words]))
    actual, expected = _decode_vectors(vocabulary, vectors), AdCounts(webindexes, counts)
    remedy = "run task1.ipynb and then task2_3.ipynb."
    compare_lines(actual, expected, words, "according to job_ads.txt", remedy, faults)


def _choose_vocabulary(outputs: Outputs, expected_words: list[str], faults: Faults) -> Vocabulary:
    """Return the vocabulary that gives the indices of count_vectors.txt their meaning."""
    vocabulary, vectors = outputs
    if vocabulary.words or not vectors.webindexes:
        return vocabulary
    faults.notices.append(
        "count_vectors.txt was read with the expected vocabulary in place of vocab.txt. If your "
        "words are other ones, the counts may be right."
    )
    return Vocabulary(expected_words, dict(enumerate(expected_words)))


def _decode_vectors(vocabulary: Vocabulary, vectors: Vectors) -> AdCounts:
    counts = vectors.decode_counts(vocabulary)
    return AdCounts(vectors.webindexes, counts, vectors.unreadable_webindexes)
