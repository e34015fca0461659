"""K-means and co-clustering."""
