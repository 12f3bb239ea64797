"""Measurements of speed and accuracy; see docs/performance.md and docs/results.md."""
