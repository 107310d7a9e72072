"""Compares facts with the baseline, which may only grow."""

import sys
from pathlib import Path


def reconcile(baseline: Path, facts: set[str], update: bool = False, drop: bool = False) -> bool:
    """False, with the file untouched, if a line was lost and may not be dropped."""
    recorded = set(baseline.read_text().splitlines())
    lost, added = sorted(recorded - facts), sorted(facts - recorded)
    for line in lost:
        print(f"{'dropped' if drop else 'lost'}: {line}")
    for line in added:
        print(f"new: {line}")
    if lost and not drop:
        print(
            f"interface: {len(lost)} of the lines of {baseline} no longer hold. Restore them, or break the"
            " interface on purpose with ./dev interface --update --drop.",
            file=sys.stderr,
        )
        return False
    if update:
        baseline.write_text("".join(f"{line}\n" for line in sorted(facts)))
        print(f"interface: {baseline} now has {len(facts)} lines.")
    else:
        advice = f" Record the {len(added)} new with ./dev interface --update." if added else ""
        print(f"interface: all {len(recorded)} lines of {baseline} hold.{advice}")
    return True
