"""The inputs of studies/length_outliers.ipynb, and running it."""

import logging
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stop_words import LANGUAGE_MAPPING, get_stop_words

from jobads.ads.ad import AdCollection
from jobads.ads.reader import read_ads
from jobads.ads.sources import find_default_data
from jobads.common.errors import UserError
from jobads.studies.runner import StudyResult, check_study_directory, run_study

logger = logging.getLogger(__name__)

STUDY_NAME = "length_outliers"
# Each has a Snowball stemmer and a stop list.
LANGUAGES = (
    "arabic", "danish", "dutch", "english", "finnish", "french", "german", "hungarian", "italian",
    "norwegian", "portuguese", "romanian", "russian", "spanish", "swedish",
)  # fmt: skip


def resolve_language(name: str) -> str:
    """Return the member of LANGUAGES that has this English name or two-letter code."""
    key = name.strip().lower()
    if (language := LANGUAGE_MAPPING.get(key, key)) not in LANGUAGES:
        raise UserError(f"Unknown language {name!r}. Choose one of: {', '.join(LANGUAGES)}.")
    return language


def detect_language(texts: Iterable[str], default: str) -> str:
    """Return the language whose stop list covers the most words of `texts`; `default` wins ties."""
    counts = Counter(word for text in texts for word in text.lower().split())
    return max(
        [default, *LANGUAGES],
        key=lambda language: sum(counts[word] for word in set(get_stop_words(language))),
    )


def read_study_ads(path: Path, language: str) -> AdCollection:
    """Read the labelled ads at `path`, with a notice if they do not look like `language`."""
    # The study has no options for columns, so a message names those of `import`.
    option_format = "'jobads import TABLE --out DIR --{} COLUMN', and study DIR"
    collection = read_ads(path, labelled=True, option_format=option_format)
    detected = detect_language((ad.description for ad in collection.ads), language)
    if detected != language:
        logger.warning(f"These ads are stemmed as {language}, but look {detected}: see --language.")
    return collection


def run_lengths_study(data: Path | None, language: str, output_directory: Path) -> StudyResult:
    """Run the study on the ads at `data`, or on the default data."""
    parameters = {"LANGUAGE": resolve_language(language)}
    check_study_directory(STUDY_NAME, output_directory, is_sample=False)
    path = data or find_default_data()
    # Invalid ads are reported before a kernel starts.
    is_sample = read_study_ads(path, parameters["LANGUAGE"]).is_sample
    if not is_sample:  # the published notebook can then be rerun in `output_directory`
        with suppress(ValueError):  # on another Windows drive
            parameters["DATA"] = os.path.relpath(path, output_directory)
    return run_study(
        STUDY_NAME,
        output_directory,
        is_sample=is_sample,
        parameters=parameters,
        overrides={"DATA": str(path.absolute())},
    )
