"""The commands: parse, call the API, print."""
