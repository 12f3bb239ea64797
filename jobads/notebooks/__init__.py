"""Loading, parameterising, executing and exporting notebooks."""
