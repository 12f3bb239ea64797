from dataclasses import asdict

import pandas as pd
import pytest
from typer.testing import CliRunner

from jobads import JobClassifier
from jobads.ads.reader import read_ads
from jobads.cli.app import app
from tests.helpers import SAMPLE


@pytest.fixture(scope="session")
def sample_ads():
    return read_ads(SAMPLE, labelled=True).ads


@pytest.fixture(scope="session")
def sample_table(sample_ads):
    return pd.DataFrame(map(asdict, sample_ads)).drop(columns="source")


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    """A model trained on the sample."""
    path = tmp_path_factory.mktemp("classifier") / "model.skops"
    JobClassifier.train(SAMPLE).save(path)
    return path


@pytest.fixture(scope="session")
def classifier(model_path):
    return JobClassifier.load(model_path)


@pytest.fixture
def invoke_command(tmp_path, monkeypatch):
    """A function that runs the command in this process, in `tmp_path`. UserError propagates."""
    monkeypatch.chdir(tmp_path)

    def invoke_app(*arguments, stdin=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke_app
