"""Counting the terms of labelled ads once, for the duplicate groups and for every fit."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.pipeline import FeatureUnion

from jobads.ads.ad import Ad
from jobads.classifier.duplicates import find_duplicate_groups
from jobads.classifier.pipeline import create_table, create_text_step
from jobads.classifier.tokens import COMPANY_PREFIX
from jobads.common.errors import UserError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """Labelled ads and their term counts. Each model selects its own rows and columns."""

    ads: Sequence[Ad]
    name_examples: list[Ad]  # each category's name as a title, sorted by category
    text_step: FeatureUnion  # fitted up to each block's counts
    counts: dict[str, sparse.csr_array]  # by block; rows for `ads`, then for `name_examples`
    terms: dict[str, np.ndarray]  # by block; the term of each column
    duplicate_groups: np.ndarray  # by ad

    def count_terms(self, ads: Sequence[Ad]) -> dict[str, sparse.csr_array]:
        """Return the counts of other ads, with the columns of `counts`."""
        table = create_table(ads)
        return {
            name: sparse.csr_array(self.text_step[name][:-1].transform(table))
            for name in self.counts
        }


def build_corpus(ads: Sequence[Ad]) -> Corpus:
    if not ads:
        raise UserError("Training needs two categories; there are no ads.")
    logger.info("Counting the words of %s ads ...", f"{len(ads):,}")
    name_examples = [
        Ad(title=category.replace("_", " "), category=category)
        for category in sorted({ad.category for ad in ads})
    ]
    table, text_step = create_table([*ads, *name_examples]), create_text_step()
    counts, terms = {}, {}
    for name, block in text_step.transformer_list:
        try:
            counts[name] = sparse.csr_array(block[:-1].fit_transform(table))
        except ValueError as error:
            if "empty vocabulary" not in str(error):  # as when no ad has a title or a company
                raise
        else:
            terms[name] = block["count"].get_feature_names_out()
    if not counts:
        raise UserError("Training needs words, and the ads have only stop words or none.")
    # A repost may have another salary, date or reference number, or come from another agency.
    is_compared = [
        not (term.startswith(COMPANY_PREFIX) or any(map(str.isdigit, term)))
        for term in terms["stems"]
    ]
    groups = find_duplicate_groups(counts["stems"][: len(ads), np.flatnonzero(is_compared)])
    return Corpus(ads, name_examples, text_step, counts, terms, groups)
