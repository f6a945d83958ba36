"""The Python API, which the commands use too."""
