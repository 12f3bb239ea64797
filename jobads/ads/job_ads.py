"""Reading job_ads.txt, which task1.ipynb writes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jobads.ads.ad import Ad
from jobads.common.errors import UserError

_AD_KEYS = ("title", "description", "company", "category", "webindex")


@dataclass(frozen=True)
class JobAdsHeader:
    ad_count: int
    is_sample: bool
    stop_words: list[str]


@dataclass(frozen=True, slots=True)
class CleanedAd:
    """An ad with the tokens that Task 1 kept."""

    ad: Ad
    file_id: str
    title_words: list[str]
    description_words: list[str]


def read_header(path: Path) -> JobAdsHeader | None:
    """Return the first line, or None if `path` is missing or has another format."""
    try:
        with path.open("rb") as file:
            record = json.loads(file.readline())
        header = JobAdsHeader(record["ads"], record["sample"], record["stop_words"])
        return header if record["format"] == 1 else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def read_job_ads(path: Path) -> Iterator[CleanedAd]:
    """Yield the ads. Raise UserError if a line is invalid or the header's count differs."""
    if (header := read_header(path)) is None:
        raise UserError(f"{path} is missing or damaged: rerun task1.ipynb.")
    ad_count = 0
    with path.open("rb") as file:
        next(file)
        for line_number, line in enumerate(file, 2):
            if line.isspace():
                continue
            try:
                record = json.loads(line)
                source = f"{record['category']}/Job_{record['id']}.txt"
                ad = Ad(**{key: record[key] for key in _AD_KEYS}, source=source)
                tokens = record["title_words"].split(), record["description_words"].split()
            except (ValueError, KeyError, TypeError, AttributeError):
                raise UserError(
                    f"{path} is damaged at line {line_number}: rerun task1.ipynb."
                ) from None
            ad_count += 1
            yield CleanedAd(ad, record["id"], *tokens)
    if ad_count != header.ad_count:
        raise UserError(
            f"{path} is incomplete or damaged: it has {ad_count:,} ads, and its header says "
            f"{header.ad_count}. Rerun task1.ipynb."
        )
