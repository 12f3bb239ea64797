"""Argument parsing, printing and progress display. No other subpackage prints."""
