"""Polls for a condition."""

import time

PATIENCE_SECONDS = 30


def wait_for(probe, wanted=None, what="a condition"):
    """Returns what `probe` gives, once that equals `wanted` or, if nothing is wanted, is true."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        found = probe()
        if found if wanted is None else found == wanted:
            return found
        assert time.monotonic() < deadline, f"{what}: wanted {wanted!r}, found {found!r}"
        time.sleep(0.05)
