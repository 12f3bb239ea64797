"""Finding and reading the ads and the stop list from which a submission's files should follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from jobads.ads.ad import Ad
from jobads.ads.ad_file import read_ad_files
from jobads.ads.job_ads import read_header
from jobads.ads.sources import AdSource, open_ad_source
from jobads.ads.stop_words import read_stop_words
from jobads.common.errors import UserError
from jobads.common.resources import BUNDLE_DIRECTORY, SAMPLE_DIRECTORY, STOP_WORDS_FILENAME
from jobads.submission.inputs import choose_stop_list, choose_task1_stop_list, find_submission_data
from jobads.submission.last_run import read_last_run


@dataclass(frozen=True)
class ReferenceInputs:
    ads: list[Ad]
    stop_words: set[str]
    description: str


def read_reference_inputs(directory: Path, parameters: Mapping[str, str]) -> ReferenceInputs:
    """Raise UserError if there are no ads, or if an input is invalid. `parameters` are Task 1's."""
    header, last_run = read_header(directory / "job_ads.txt"), read_last_run(directory)
    is_from_sample = header.is_sample if header else bool(last_run and last_run.is_sample)
    has_sample_header = header and header.is_sample
    path = SAMPLE_DIRECTORY if has_sample_header else find_submission_data(directory, parameters)
    with open_ad_source(path) as source:
        if source.is_sample and not is_from_sample:
            raise UserError(
                f"There are no ads. Put them in {directory / 'data'}, as <category>/Job_<ID>.txt, "
                f"and {STOP_WORDS_FILENAME} beside the notebooks."
            )
        ads = read_ad_files(source.ad_files, source.format_path)
        stop_words, stop_list_description = read_stop_list(
            directory, parameters, None if source.is_sample else source
        )
    ads_description = "our sample" if source.is_sample else path
    description = f"Ads:       {ads_description} ({len(ads):,})\nStop list: {stop_list_description}"
    return ReferenceInputs(ads, stop_words, description)


def read_stop_list(
    directory: Path, parameters: Mapping[str, str], source: AdSource | None = None
) -> tuple[set[str], str]:
    """Return the stop words that a run would use, and a description of their origin."""
    name = parameters.get("STOP_WORDS_FILE", STOP_WORDS_FILENAME)
    if (directory / name).is_file():
        stop_list = choose_task1_stop_list(source, parameters, directory)
    else:  # the list is with the ads, or the parameter names a run's temporary copy
        stop_list = choose_stop_list(source, STOP_WORDS_FILENAME, directory)
    # With `run --out`, the list stays in the directory of the run, and only job_ads.txt has it.
    header = read_header(directory / "job_ads.txt")
    if header and stop_list.path == BUNDLE_DIRECTORY / STOP_WORDS_FILENAME:
        return set(header.stop_words), "the one that job_ads.txt records"
    return read_stop_words(stop_list.path), stop_list.description
