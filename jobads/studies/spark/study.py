"""Checking the Spark study's requirements and inputs, and running its sweeps and its notebook."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from jobads.ads.reader import read_ads
from jobads.common.errors import UserError
from jobads.common.resources import SAMPLE_DIRECTORY
from jobads.studies.runner import StudyResult, check_study_directory, run_study

STUDY_NAME = "spark_scaling"
PIPELINE_NAME = "spark_pipeline"
SWEEPS_FILENAME = "spark_sweeps.csv"
REQUIRED_MODULES = ("pyspark", "pyarrow", "psutil")
MIN_JAVA_VERSION = 17


def get_java_version() -> int:
    """Return the major version of the Java that Spark would start, or 0 if there is none."""
    java_home = os.environ.get("JAVA_HOME")
    command = [os.path.join(java_home, "bin", "java") if java_home else "java", "-version"]
    with suppress(OSError):
        stderr = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
        if match := re.search(r'version "(?:1\.)?(\d+)', stderr):
            return int(match[1])
    return 0


def check_requirements() -> None:
    """Raise UserError if the extra `spark` or Java is missing."""
    missing = []
    if not all(map(find_spec, REQUIRED_MODULES)):
        missing.append("the extra 'spark' (in the project's directory: pip install '.[spark]')")
    if get_java_version() < MIN_JAVA_VERSION:
        missing.append(
            f"Java {MIN_JAVA_VERSION} or later, on the PATH or at JAVA_HOME "
            "(for example: apt install default-jre-headless)"
        )
    if missing:
        raise UserError(f"For the Spark study, install {' and '.join(missing)}.")


def write_sample_table(directory: Path) -> Path:
    """Write the sample ads as JSON Lines, each with its title and description as one text."""
    ads = read_ads(SAMPLE_DIRECTORY, labelled=True).ads
    records = ({"text": f"{ad.title}\n{ad.description}", "label": ad.category} for ad in ads)
    path = directory / "sample_ads.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), "utf-8")
    return path


def check_pipeline_path(path: Path) -> None:
    """Raise UserError if `path` is anything but a saved pipeline: a directory gets no backup."""
    if path.exists() and not (path / "metadata").is_dir():
        raise UserError(f"{path} is not a saved pipeline. Move it, or choose another --out.")


def run_spark_study(
    table: Path | None,
    column_names: Mapping[str, str],
    master: str | None,
    output_directory: Path,
    include_sweeps: bool = False,
) -> StudyResult:
    """Run the study on `table`, or on the sample. Invalid input is refused before Java starts."""
    check_requirements()
    from jobads.studies.spark import session, sweeps
    from jobads.studies.spark.table import describe_source

    check_study_directory(STUDY_NAME, output_directory, is_sample=table is None)
    check_pipeline_path(output_directory / PIPELINE_NAME)
    parameters = {"OUTPUT_DIR": "."} | {role.upper(): name for role, name in column_names.items()}
    if master is not None:
        session.check_master(master)
        parameters["MASTER"] = master
    with TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True) as directory:
        source = describe_source(table or write_sample_table(Path(directory)), column_names)
        overrides = {"SCRATCH_DIR": directory}
        if table:  # the relative path lets the published notebook run in `output_directory`
            parameters["TABLE"] = os.path.relpath(table, output_directory)
            overrides["TABLE"] = str(table.absolute())
        if include_sweeps:
            parameters["SWEEPS_FILE"] = SWEEPS_FILENAME
            overrides["SWEEPS_FILE"] = os.path.join(directory, SWEEPS_FILENAME)
            measurements = sweeps.run_sweeps(source, master or "local[*]")
            measurements.to_csv(overrides["SWEEPS_FILE"], index=False)
        return run_study(
            STUDY_NAME,
            output_directory,
            is_sample=table is None,
            parameters=parameters,
            overrides=overrides,
        )
