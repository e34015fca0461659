"""Chains of the topic models."""
