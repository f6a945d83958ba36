"""What users list: class names, and example photos."""
