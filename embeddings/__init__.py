"""Class name or attribute row -> semantic vector. Knows nothing of photos."""
