"""`python -m flightspec.conformance.cli`"""

from flightspec.conformance.cli import main

if __name__ == "__main__":
    main()
