"""`python -m zsl_app.experiments`."""

from zsl_app.cli.experiments import main

if __name__ == "__main__":
    raise SystemExit(main())
