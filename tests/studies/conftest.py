import random

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def spark_directory(tmp_path_factory):
    """The scratch directory of the one Java process that the Spark tests share."""
    with pytest.MonkeyPatch.context() as patch:
        # On small inputs, Java's optimising compiler costs more time than it saves.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        yield tmp_path_factory.mktemp("spark")


@pytest.fixture
def spark(spark_directory):
    """The shared local session, which is restarted only after a test has used a cluster."""
    from pyspark.sql import SparkSession

    from jobads.studies.spark.session import start_spark

    session = SparkSession.getActiveSession()
    if session and session.sparkContext.master == "local[2]":
        return session
    return start_spark("local[2]", spark_directory, "1g")


@pytest.fixture(scope="session")
def reviews():
    """300 texts that favour their label's words, so that a model is mostly but not always right."""
    generator = random.Random(0)
    words = {"good": ["loved", "great", "fine"], "bad": ["hated", "awful", "dull"]}
    labels = generator.choices(list(words), [2, 1], k=300)
    pools = [words["good"] + words["bad"] + 2 * words[label] for label in labels]
    texts = [
        " ".join([*generator.choices(pool, k=5), f"film{index}"])
        for index, pool in enumerate(pools)
    ]
    return pd.DataFrame({"text": texts, "label": labels})
