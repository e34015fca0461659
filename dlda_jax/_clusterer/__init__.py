"""From word counts to features, and from features to named clusters."""
