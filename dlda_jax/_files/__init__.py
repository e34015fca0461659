"""Readers and result writers, which only the command line uses."""
