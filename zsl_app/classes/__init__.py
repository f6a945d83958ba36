"""From what a user lists to classes that can be scored."""
