"""Padding, sharding and the choices that differ between back ends."""
