"""Running a notebook's script in this process, to inspect the values that it computes."""

from types import SimpleNamespace
from typing import Any

import jupytext
import matplotlib.pyplot as plt

from jobads.common.resources import BUNDLE_DIRECTORY


def run_script(name: str, **parameters: object) -> SimpleNamespace:
    """Run NAME.py in the current directory with `parameters`, and return its global names."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    plt.switch_backend("agg")
    try:
        for cell in jupytext.read(BUNDLE_DIRECTORY / f"{name}.py").cells:
            if cell.cell_type == "code":
                exec(cell.source, namespace)
                if "parameters" in cell.metadata.get("tags", []):
                    namespace |= parameters
    finally:
        plt.close("all")
    return SimpleNamespace(**namespace)
