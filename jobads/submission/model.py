"""The model that `jobads run` trains after the notebooks."""

import logging
from pathlib import Path

from jobads.ads.record import AdCollection
from jobads.common.errors import UserError
from jobads.notebooks.record import RunRecord

MODEL_FILENAME = "model.skops"
logger = logging.getLogger(__name__)


def update_model(collection: AdCollection | None, path: Path, record: RunRecord) -> str:
    """Train the model at `path` and add it to `record`; return a summary, or why there is none.

    `collection` is None if the notebooks find the ads themselves. Only the model that `record`
    lists is replaced, or deleted as stale if no model can be trained.
    """
    if path.exists() and not record.has_file(path):
        return f"{path} is kept, because the last run did not write it. To train anew, move it."
    if collection is None:
        reason = "task1.ipynb has no DATA_DIR parameter, so the ads are unknown."
    else:
        from jobads.classifier.api import TooFewAdsError, train_and_save_model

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
    path.unlink(missing_ok=True)
    return f"No {MODEL_FILENAME}: {reason}"
