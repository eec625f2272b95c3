"""`python -m lungcad` is the `lungcad` command."""

from lungcad.cli import main

if __name__ == "__main__":
    main()
