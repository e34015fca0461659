"""Draws, tabulation and sparse products: arrays in, arrays out. XLA workarounds live only here."""
