"""What a user may do to the clusters: seeds, edits and updates."""
