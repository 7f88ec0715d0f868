"""The entry point of the `irlcheck` command."""

import gc
import os
import sys

# Imports and large specs make many objects and little garbage; collecting it took a fifth of a short run.
OBJECTS_BETWEEN_COLLECTIONS = 200_000
NOT_WRITTEN = 2
BUG = 3


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    from irlcheck.engine import blas

    blas.threads.hold_back()
    from irlcheck.outputs.streams import GuardedStream, complain

    # Python gives None for a stream that was closed before it started.
    sys.stdout = output = GuardedStream(sys.stdout or open(os.devnull, "w"))  # noqa: SIM115
    sys.stderr = GuardedStream(sys.stderr or open(os.devnull, "w"))  # noqa: SIM115
    code = _run()
    output.flush()
    if output.failure:
        complain(f"standard output was not written: {output.failure.strerror}")
        code = max(code, NOT_WRITTEN)
    gc.freeze()
    sys.exit(code)


def _run() -> int:
    from irlcheck.outputs.streams import INTERRUPTED, report_bug

    try:
        from irlcheck.cli.commands import app

        app(prog_name="irlcheck")
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        report_bug()
        return BUG
    return 0


if __name__ == "__main__":
    main()
