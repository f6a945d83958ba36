"""`python -m zsl_app.serve`."""

from zsl_app.cli.serve import main

if __name__ == "__main__":
    raise SystemExit(main())
