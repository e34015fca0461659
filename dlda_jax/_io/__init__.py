"""Readers, writers and the model archive."""
