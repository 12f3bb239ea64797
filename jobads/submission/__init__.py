"""Running, checking and packing a submission."""
