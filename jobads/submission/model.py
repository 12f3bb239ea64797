"""The model that `jobads run` trains after the notebooks, and which earlier model it replaces."""

import logging
from pathlib import Path

from jobads.ads.record import AdCollection
from jobads.common.errors import UserError
from jobads.notebooks.record import RunRecord

MODEL_FILENAME = "model.skops"
logger = logging.getLogger(__name__)


def update_model(collection: AdCollection | None, path: Path, record: RunRecord) -> str:
    """Train the model at `path` and add it to `record`; return a summary, or why there is none.

    `collection` is None if the notebooks find the ads themselves. If no model can be trained, the
    one that `record` lists is deleted, because it is stale. Any other stays.
    """
    is_from_run = record.has_file(path)
    if collection is None:
        reason = "task1.ipynb has no DATA_DIR parameter, so the ads are unknown."
    else:
        from jobads.classifier.api import TooFewAdsError, train_and_save_model

        if path.exists() and not is_from_run and (reason := _find_reason_to_keep(path, collection)):
            return f"No model was trained: {path} {reason}, so it is kept."
        logger.info("Training %s ...", MODEL_FILENAME)
        try:
            summary = train_and_save_model(collection, path)
        except TooFewAdsError as error:
            reason = str(error)
        except Exception as error:
            cause = error if isinstance(error, UserError) else repr(error)
            raise UserError(
                f"The notebooks' results are written, but training {path} failed: {cause}"
            ) from error
        else:
            record.add_file(path)
            return summary
    if is_from_run:
        path.unlink()
    elif path.exists():
        return f"{path} is kept, and is not from this run: {reason}"
    return f"No {MODEL_FILENAME}: {reason}"


def _find_reason_to_keep(path: Path, collection: AdCollection) -> str:
    from jobads.classifier.storage import read_model_info

    if not (info := read_model_info(path)):
        return "is not a model that jobads wrote"
    return "was trained on other ads than the sample" * (
        collection.is_sample and not info.is_sample
    )
