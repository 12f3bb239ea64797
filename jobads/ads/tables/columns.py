"""Assigning roles, such as title or category, to a table's columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list

# For each role, groups of normalised column names. The first group with a match is used.
ROLE_NAMES: dict[str, tuple[str, ...]] = {
    "title": (
        "title jobtitle intitule titre",
        "businesstitle positiontitle postingtitle vacancytitle roletitle adtitle",
        "position role job jobname poste name",
    ),
    "description": (
        "description fulldescription jobdescription descriptif",
        "text body content contents details desc jobdesc jobtext summary texte",
    ),
    "category": (
        "category categories jobcategory categorie categoryname categorylabel",
        "label class domain domaine sector secteur industry function",
        "classification jobclassification",
    ),
    "id": ("id webindex jobid adid", "postingid identifiant reference ref"),
    "company": (
        "company companyname companydisplayname employer entreprise",
        "employername advertiser organisation organization societe",
        "compname firm firmname organisationname organizationname hiringorganization",
    ),
}
# The roles of labelled texts in general, which need not be ads.
ROLE_NAMES["text"] = (
    "text",
    "description",
    "fulldescription",
    "review",
    *ROLE_NAMES["description"],
)
ROLE_NAMES["label"] = ("label", "category", "class", "sentiment", *ROLE_NAMES["category"])
# The keys under which a nested object, such as a company, holds its name.
NAME_KEYS = ("name", "display_name", "displayName", "label", "nom", "libelle")
_NAME_SUFFIX_PATTERN = re.compile(rf"\.({'|'.join(NAME_KEYS)})$", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnRequest:
    """The roles that a caller needs from a table."""

    required_roles: tuple[str, ...]
    optional_roles: tuple[str, ...] = ()
    column_names: Mapping[str, str] = field(default_factory=dict)  # the user's choices, by role
    option_format: str | None = "--{}"  # how the user names a role's column, for error messages
    keeps_other_columns: bool = False  # each column without a role gets its name as its role

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required_roles + self.optional_roles


def find_columns(source: object, header: Sequence[str], request: ColumnRequest) -> dict[str, int]:
    """Return each role's column index. `source` names the table in error messages."""
    indices: dict[str, int] = {}
    for role in sorted(request.roles, key=lambda role: role not in request.column_names):
        name = request.column_names.get(role)
        # Only the user may give one column two roles.
        matches = [
            index
            for index in _match_columns(header, role, name)
            if name is not None or index not in indices.values()
        ]
        if len(matches) == 1:
            indices[role] = matches[0]
        elif matches or name is not None or role in request.required_roles:
            if matches:
                names = ", ".join(repr(header[index]) for index in matches)
                problem = f"has several columns that could be the {role} ({names})"
            else:
                problem = f"has no {role} column" if name is None else f"has no column {name!r}"
            columns = format_truncated_list([cell[:60] for cell in header if cell], 60)
            remedy = request.option_format and f" Name one with {request.option_format}."
            raise UserError(
                f"{source} {problem}.{(remedy or '').format(role)} Its columns are: {columns}"
            )
    if not request.keeps_other_columns:
        return indices
    roles = {index: role for role, index in indices.items()}
    for index, name in enumerate(header):
        if index not in roles:
            indices[name if name and name not in indices else f"column_{index + 1}"] = index
    return dict(sorted(indices.items(), key=lambda item: item[1]))


def match_roles(header: Sequence[str], request: ColumnRequest) -> set[str]:
    """Return the requested roles that have a candidate column in `header`."""
    names = request.column_names
    return {role for role in request.roles if _match_columns(header, role, names.get(role))}


def _match_columns(header: Sequence[str], role: str, name: str | None) -> list[int]:
    if name is not None:
        exact_matches = [index for index, cell in enumerate(header) if cell == name]
        key = _normalize_name(name)
        return exact_matches or [
            index for index, cell in enumerate(header) if key and _normalize_name(cell[:200]) == key
        ]
    keys = [_normalize_column_name(cell[:200]) for cell in header]
    for group in map(str.split, ROLE_NAMES[role]):
        if matches := [index for index, key in enumerate(keys) if key in group]:
            return matches
    return []


@lru_cache(maxsize=4096)
def _normalize_column_name(name: str) -> str:
    """Normalise `name`, so that the nested field "company.name" matches as "company"."""
    return _normalize_name(_NAME_SUFFIX_PATTERN.sub("", name))


def _normalize_name(name: str) -> str:
    """Remove letter case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
