"""`python -m zsl_app.train`."""

from zsl_app.cli.train import main

if __name__ == "__main__":
    raise SystemExit(main())
