"""Photo -> feature vector. Knows nothing of classes."""
