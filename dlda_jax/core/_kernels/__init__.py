"""Draws, tabulation and sparse products: arrays in, arrays out."""
