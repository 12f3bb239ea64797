"""The dataclasses in which ads pass between modules."""

from dataclasses import dataclass

MAX_AD_COUNT = 250_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Ad:
    """One job advertisement. A missing field is the empty string."""

    title: str = ""
    description: str = ""
    company: str = ""
    category: str = ""
    webindex: str = ""
    source: str = ""  # the file's path, or the table's path and row, as shown to the user


@dataclass(frozen=True)
class AdCollection:
    """The ads of one input, and whether they are the sample."""

    ads: list[Ad]
    is_sample: bool = False
