"""The benchmark of clustering quality."""
