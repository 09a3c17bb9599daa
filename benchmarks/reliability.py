"""Does the daemon lose anything, or stop answering? Run from the checkout: python -m benchmarks.reliability

Each part starts daemons of its own, on free loopback ports and in a scratch folder. The exit status is 1 if any
part finds a fault. docs/state.md has the method.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.reliability_files import read_odd_files
from benchmarks.reliability_kills import kill_repeatedly
from benchmarks.reliability_packets import send_mutated_packets
from benchmarks.reliability_storm import storm

# Each with its full size: kills, requests, packets, and files per type.
PARTS = {
    "kills": (kill_repeatedly, 200),
    "storm": (storm, 100_000),
    "packets": (send_mutated_packets, 1_000_000),
    "files": (read_odd_files, 200),
}
_FAULTS_SHOWN = 20


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reliability", description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="run only this part; may be repeated")
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the full size, such as 0.05")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    failed = False
    for name in options.part or PARTS:
        run, size = PARTS[name]
        began = time.monotonic()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            findings = run(Path(folder).resolve(), max(1, round(size * options.scale)), options.seed)
        print(f"{name}: {len(findings.faults)} faults, {time.monotonic() - began:.0f} s")
        for figure, value in findings.figures.items():
            print(f"  {figure:<44}{value:>12,{'.2f' if isinstance(value, float) else 'd'}}")
        for fault in list(dict.fromkeys(findings.faults))[:_FAULTS_SHOWN]:
            print(f"  FAULT: {fault}")
        sys.stdout.flush()
        failed |= bool(findings.faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
