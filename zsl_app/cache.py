"""`python -m zsl_app.cache`."""

from zsl_app.cli.cache import main

if __name__ == "__main__":
    raise SystemExit(main())
