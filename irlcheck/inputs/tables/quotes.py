"""A quick test of a text's quotes, with one bit for each byte. pandas itself would read `"1"2` as 12."""

import numpy as np

from irlcheck.arrays import Array

WORD = 64  # bits


def quotes_enclose_cells(lines: bytes, separator: str, padded: bool) -> bool:
    """Whether each pair of quotes encloses a whole cell within one line. If `padded`, spaces may come before it."""
    lines = lines.removeprefix("\ufeff".encode())
    codes = np.frombuffer(lines + b"\n" * (WORD - len(lines) % WORD), dtype=np.uint8)

    def bits(character: str) -> Array:
        return np.packbits(codes == ord(character), bitorder="little").view("<u8")

    quotes = bits('"')
    ends_line = bits("\n") | bits("\r") if b"\r" in lines else bits("\n")
    may_follow = quotes | ends_line | bits(separator)
    may_precede = may_follow | bits(" ") if padded else may_follow

    inside = _running_parity(quotes)  # from an opening quote up to the closing one
    opens_badly = quotes & inside & _after(~may_precede)
    closes_badly = _after(quotes & ~inside) & ~may_follow
    return not (opens_badly | closes_badly | (inside & ends_line)).any()


def _after(words: Array) -> Array:
    """The bits that come just after those that are set."""
    moved = words << np.uint64(1)
    moved[1:] |= words[:-1] >> np.uint64(WORD - 1)
    return moved


def _running_parity(words: Array) -> Array:
    """For each bit, whether an odd number are set up to and including it."""
    parity = words.copy()
    shift = 1
    while shift < WORD:
        parity ^= parity << np.uint64(shift)
        shift *= 2
    carried = np.bitwise_xor.accumulate(parity >> np.uint64(WORD - 1))
    parity[1:] ^= -carried[:-1]  # all ones after an odd count
    return parity
