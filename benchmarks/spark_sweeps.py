"""Measure the Spark study's engines, and write the CSV file that its notebook plots.

python -m benchmarks.spark_sweeps TABLE studies/spark_sweeps.csv
"""

import argparse
import logging
from pathlib import Path

from jobads.studies.spark import sweeps
from jobads.studies.spark.table import describe_source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=sweeps.ROW_COUNTS)
    parser.add_argument("--workers", type=int, nargs="*", default=sweeps.WORKER_COUNTS)
    parser.add_argument("--cap-mb", type=int, default=sweeps.CAP_MEGABYTES)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    measurements = sweeps.run_sweeps(
        describe_source(arguments.table),
        row_counts=arguments.rows,
        worker_counts=arguments.workers,
        cap_megabytes=arguments.cap_mb,
    )
    print(measurements.to_string())
    measurements.to_csv(arguments.output, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
