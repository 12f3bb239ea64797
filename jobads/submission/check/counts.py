"""Checks of the counts in two well-formed output files. To add one, extend COUNT_CHECKS."""

from collections import Counter
from pathlib import Path

import numpy as np

from jobads.ads.job_ads import read_header, read_job_ads
from jobads.common.errors import UserError
from jobads.submission.check.faults import Faults
from jobads.submission.check.formats import ParsedOutputFiles


def check_word_totals(directory: Path, outputs: ParsedOutputFiles, faults: Faults) -> None:
    """Step 6 keeps only words that occur at least twice, so each must be counted that often."""
    indices, counts = np.concatenate(list(outputs.vectors.values())).T
    totals = np.bincount(indices, counts, minlength=len(outputs.vocabulary))
    for index in np.flatnonzero(totals < 2).tolist():
        faults.add(
            "vocab.txt",
            index + 1,
            "has a word that count_vectors.txt counts less than twice",
            "remove words that appear once (step 6), write both files in one run, and do not let "
            "CountVectorizer tokenise again (pass analyzer=str.split).",
            f"{outputs.vocabulary[index]}:{index}",
        )


def check_job_ads_counts(directory: Path, outputs: ParsedOutputFiles, faults: Faults) -> None:
    """Each line must count the `description_words` of its ad in job_ads.txt, if that exists."""
    if not read_header(directory / "job_ads.txt"):
        return
    remedy = "run task1.ipynb and then task2_3.ipynb, and take each webindex from its own ad."
    line_numbers = {webindex: number for number, webindex in enumerate(outputs.vectors, 1)}
    webindexes = set()
    try:
        for cleaned_ad in read_job_ads(directory / "job_ads.txt"):
            webindexes.add(webindex := cleaned_ad.ad.webindex)
            if webindex not in outputs.vectors:
                continue
            pairs = outputs.vectors[webindex].tolist()
            counts = {outputs.vocabulary[index]: count for index, count in pairs}
            if counts != Counter(cleaned_ad.description_words):
                problem = "does not match description_words in job_ads.txt for the ad"
                line_number = line_numbers[webindex]
                faults.add("count_vectors.txt", line_number, problem, remedy, f"#{webindex}")
    except UserError:
        faults.add("job_ads.txt", "", "is incomplete or damaged", "run task1.ipynb again.")
        return
    if webindexes != outputs.vectors.keys():
        faults.add("count_vectors.txt", "", "does not hold the same ads as job_ads.txt", remedy)


COUNT_CHECKS = (check_word_totals, check_job_ads_counts)
