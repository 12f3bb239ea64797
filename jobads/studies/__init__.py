"""The studies' runners, and Spark's session and tables."""
