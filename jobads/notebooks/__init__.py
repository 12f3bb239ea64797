"""Loading, parameterising, executing and exporting notebooks."""

import sys

# nbformat imports jsonschema, which imports this optional module if JupyterLab has installed it.
# That takes a second, for a format that no notebook uses; a None entry makes the import fail.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
