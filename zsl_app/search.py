"""`python -m zsl_app.search`."""

from zsl_app.cli.search import main

if __name__ == "__main__":
    raise SystemExit(main())
