"""Labelled data sets, read as their authors ship them, and their class splits."""
