"""From vectors to clusters: how many there are, their centres, and the outliers."""
