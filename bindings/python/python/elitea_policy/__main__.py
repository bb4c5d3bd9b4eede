"""The `elitea-policy` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line and returns its exit status."""
    # Python's own handler would hold Ctrl-C back until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
