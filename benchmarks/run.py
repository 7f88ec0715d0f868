"""Run the benchmarks, or those named, and print Markdown tables. Every timed case checks its answer."""

import compileall
import sys
from pathlib import Path

import busy
import calibration
import claims
import discounts
import growth
import horizons
import peer
import regressions
import samples
import scale
import widths

import irlcheck

BENCHMARKS = {
    "peer": peer.main,
    "start-up": peer.start_up,
    "regressions": regressions.main,
    "busy": busy.main,
    "scale": scale.main,
    "scenarios": scale.scenarios,
    "estimates": samples.main,
    "large-samples": samples.large,
    "calibration": calibration.main,
    "claims": claims.main,
    "discount-calibration": discounts.calibration,
    "discount-speed": discounts.speed,
    "horizons": horizons.main,
    "widths": widths.main,
    "widths-panel": widths.features_with_a_panel,
    "panels": growth.panels,
    "growth": growth.main,
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"usage: python benchmarks/run.py [{' | '.join(BENCHMARKS)}]...")
    compileall.compile_dir(Path(irlcheck.__file__).parent, quiet=1)  # as installing a wheel does
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
