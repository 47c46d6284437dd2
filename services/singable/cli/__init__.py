"""The `singable` command. Each subcommand has a file of its name, and `app` lists them all."""

import os
import signal

INTERRUPTED = 130


def main() -> None:
    """Runs the command that `sys.argv` names."""
    # The imports take a second, and a library may turn a KeyboardInterrupt into an ImportError.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    from singable.cli.app import run

    try:
        signal.signal(signal.SIGINT, usual)
        run()
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
