"""The mathematics, on plain arrays and with no I/O. Start with `paper.py`. Samples and classes are rows."""
