"""`python -m zsl_app.predict`."""

from zsl_app.cli.predict import main

if __name__ == "__main__":
    raise SystemExit(main())
