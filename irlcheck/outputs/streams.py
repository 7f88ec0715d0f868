"""Standard output and error, when the console lacks UTF-8, the reader has gone or the disk is full."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

INTERRUPTED = 130  # the exit code, as shells report SIGINT

_SPELLED = {"θ": "theta", "β": "beta", "Δ": "d.", "φ": "phi", "Φ": "Phi", "π": "pi", "τ": "tau", "χ": "chi"}
_SPELLED |= {"ℓ": "logL", "∞": "inf", "→": "->", "−": "-", "·": "*", "×": "x", "÷": "/", "‖": "|", "…": "..."}
_SPELLED |= {"≠": "!=", "≤": "<=", "≥": ">=", "≈": "~", "₁": "1", "₂": "2", "²": "2", "′": "'"}
_ASCII = str.maketrans(_SPELLED)


def encodable(text: str, encoding: str = "") -> str:
    """Text that an encoding (by default standard output's) can hold, with symbols spelled out if need be."""
    encoding = encoding or getattr(sys.stdout, "encoding", None) or "utf-8"
    if encoding.lower().startswith("utf"):
        return text
    spelled = re.sub("([βτ])(?=[A-Za-z])", r"\1*", text).translate(_ASCII)
    return spelled.encode(encoding, "backslashreplace").decode(encoding)


class GuardedStream:
    """A stream that notes a failure and carries on, so that whoever writes to it, the run ends with a true code."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reader_has_gone = isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL  # as Windows says it
            if not reader_has_gone:
                self.failure = error

    def write(self, text: str) -> int:
        with self._guard():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._guard():
            self._stream.flush()


def write(text: str) -> None:
    sys.stdout.write(encodable(text))
    sys.stdout.flush()


def complain(message: str) -> None:
    print(f"irlcheck: {message}", file=sys.stderr)


def report_bug() -> None:
    import traceback

    traceback.print_exc()
    complain("this is a bug in irlcheck, not in your model. Please report it with the text above.")
