"""From users' texts to count matrices."""
