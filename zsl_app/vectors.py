"""`python -m zsl_app.vectors`."""

from zsl_app.cli.vectors import main

if __name__ == "__main__":
    raise SystemExit(main())
