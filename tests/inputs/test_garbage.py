import gc
from contextlib import suppress

import pytest

import irlcheck


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("text", ["states: 2\nactions: 2", "states: ["])
def test_loading_leaves_the_collector_as_it_was(write, text, enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        with suppress(irlcheck.InputError):
            irlcheck.load(write(text))
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
