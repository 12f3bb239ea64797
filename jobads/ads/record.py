"""The records in which ads pass between modules."""

from dataclasses import dataclass, field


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
    """The ads of one input, with notices about everything in it that was not read."""

    ads: list[Ad]
    notices: list[str] = field(default_factory=list)
    is_sample: bool = False
