"""Starts and EM of the mixtures."""
