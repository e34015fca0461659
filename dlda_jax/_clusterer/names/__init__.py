"""The words and phrases that name a cluster."""
