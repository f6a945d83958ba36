"""`python -m zsl_app.evaluate`."""

from zsl_app.cli.evaluate import main

if __name__ == "__main__":
    raise SystemExit(main())
