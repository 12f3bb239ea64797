"""Running a notebook's script in this process, to inspect the values that it computes."""

from collections.abc import Mapping
from types import SimpleNamespace

import jupytext
import matplotlib.pyplot as plt

from jobads.common.resources import BUNDLE_DIRECTORY


def run_script(
    name: str, edits: Mapping[str, str] | None = None, **parameters: object
) -> SimpleNamespace:
    """Run NAME.py in the current directory with `parameters`, and return its global names.

    `edits` maps a unique text in the script to its replacement.
    """
    source = (BUNDLE_DIRECTORY / f"{name}.py").read_text("utf-8")
    for old_text, new_text in (edits or {}).items():
        if source.count(old_text) != 1:
            raise ValueError(f"{name}.py contains {old_text!r} {source.count(old_text)} times")
        source = source.replace(old_text, new_text)
    script = SimpleNamespace(__name__="__main__")
    plt.switch_backend("agg")
    try:
        for cell in jupytext.reads(source, fmt="py:percent").cells:
            if cell.cell_type == "code":
                exec(cell.source, vars(script))
                if "parameters" in cell.metadata.get("tags", []):
                    vars(script).update(parameters)
    finally:
        plt.close("all")
    return script
