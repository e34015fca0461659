"""Covariates, the choice of the number of topics, and streams."""
