"""`TextClusterer` beneath its interface: from texts to words, vectors, clusters and names."""
