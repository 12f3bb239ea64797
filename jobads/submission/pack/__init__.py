"""`jobads pack`, which builds a submission in an empty directory and zips it."""
