"""Parsing and validating jobads.json, the member of a model file that describes the model."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

from jobads.classifier.linear import FIELDS

# Format 1 has no jobads.json. Format 2 has one vocabulary for each field. Formats 1 to 3 split the
# company into words.
FORMAT_VERSION = 4
_FORMAT_3_EMBEDDING_WEIGHT = 0.4


class NewerFormatError(Exception):
    """The file's format is above FORMAT_VERSION."""


def parse_metadata(content: bytes) -> dict[str, Any]:
    """Return the metadata with the keys of FORMAT_VERSION. Raise ValueError if it is invalid."""
    metadata = json.loads(content, parse_constant=_parse_constant)
    if metadata["format"] > FORMAT_VERSION:
        raise NewerFormatError
    if metadata["format"] == 2:
        metadata.setdefault("is_sample", False)
        metadata["blocks"] = [
            {
                "fields": [item["field"]],
                "weight": item["weight"],
                "is_stemmed": False,
                "terms": item["words"],
            }
            for item in metadata.pop("vocabularies")
        ]
        metadata["evaluation"].setdefault("title_accuracy", None)
        if metadata["encoder"]:
            metadata["encoder"] |= {"filename": None, "revision": None}
    if metadata["format"] <= 3:
        metadata["embedding_weight"] = _FORMAT_3_EMBEDDING_WEIGHT
        metadata["evaluation"]["duplicate_count"] = 0
        metadata["blocks"] = [item | {"has_company_term": False} for item in metadata["blocks"]]
    return _compile_validator()(metadata)


def _parse_constant(name: str) -> float:
    if name != "Infinity":  # the threshold of a model that is never confident
        raise ValueError(f"jobads.json contains {name}")
    return float(name)


@cache
def _compile_validator() -> Callable[[object], dict[str, Any]]:
    import fastjsonschema

    def create_object(**properties: object) -> dict[str, object]:
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def create_array(items: object, **constraints: object) -> dict[str, object]:
        return {"type": "array", "items": items, **constraints}

    def allow_null(schema: dict[str, Any]) -> dict[str, object]:
        return schema | {"type": [schema["type"], "null"]}

    text, flag, count = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0}
    share = {"type": "number", "minimum": 0, "maximum": 1}
    threshold = {"type": "number", "minimum": 0}
    scores = ["accuracy", "top_two_accuracy", "macro_f1"]
    evaluation = create_object(
        **dict.fromkeys([*scores, *(f"baseline_{name}" for name in scores)], share),
        ad_count=count,
        duplicate_count=count,
        title_accuracy=allow_null(share),
        confident_share=share,
        confident_accuracy=allow_null(share),
        category_scores=create_array(
            create_object(category=text, ad_count=count, precision=share, recall=share, f1=share)
        ),
        omitted_categories=create_array(text),
    )
    encoder = create_object(
        name=text, sha256=text, filename=allow_null(text), revision=allow_null(text)
    )
    block = create_object(
        fields=create_array({"enum": list(FIELDS)}, minItems=1),
        weight={"type": "number", "exclusiveMinimum": 0, "maximum": 1000},
        is_stemmed=flag,
        has_company_term=flag,
        terms=create_array(text),
    )
    schema = create_object(
        format={"enum": [2, 3, FORMAT_VERSION]},
        categories=create_array(text, minItems=2, uniqueItems=True),
        confidence_threshold=threshold,
        title_confidence_threshold=threshold,
        evaluation=evaluation,
        encoder=allow_null(encoder),
        embedding_weight=share,
        is_sample=flag,
        blocks=create_array(block, minItems=1),
    )
    return fastjsonschema.compile(schema)
