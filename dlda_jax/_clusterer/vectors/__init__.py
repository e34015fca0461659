"""From texts to vectors: which long texts and rows to learn from, word vectors, the encoder."""
