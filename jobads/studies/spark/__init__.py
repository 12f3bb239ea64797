"""The Spark study's engines and measurements, which its notebook and its sweeps share."""

import warnings

# The study uses none of PySpark's pandas interfaces.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
