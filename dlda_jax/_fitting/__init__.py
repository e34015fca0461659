"""Drives the core on the host."""
