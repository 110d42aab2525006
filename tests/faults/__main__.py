"""The long run: `python -m tests.faults`."""

import argparse
import gc
import random
import shutil
import sys
import tempfile
from functools import partial

from tests.faults.cluster import run_to_end
from tests.faults.nemesis import FAULTS
from tests.faults.run import Run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--database", choices=list(FAULTS), help="default: one after the other")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000), help="default: any")
    parser.add_argument("--faults", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--events", type=int, default=1_000_000, help="at least; default: %(default)s")
    options = parser.parse_args()
    gc.set_threshold(50_000)  # The histories are large, and hold no cycles.

    is_clean = True
    for database in [options.database] if options.database else FAULTS:
        folder = tempfile.mkdtemp(prefix="craft-faults-")
        say = partial(print, file=sys.stderr)
        say(f"{database}, seed {options.seed}. Unless it passes, its logs stay in {folder}")
        report = run_to_end(Run(database, options.seed, options.faults, options.events, say).play(folder))
        print(report, flush=True)
        if report.is_clean:
            shutil.rmtree(folder)
        is_clean &= report.is_clean
    return 0 if is_clean else 1


sys.exit(main())
