"""Benchmarks of what follows a first fit."""
