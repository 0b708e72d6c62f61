# environments: survey
"""Times every transform and format, through each interface, beside the fastest of its peers.

A case is a whole job from files to files, on a small and a large input. Joist's time is that of its
process, while the peers run in Python processes that are up already. Outputs must agree.
"""

import argparse
import math
import re
import shutil
import sys
import tempfile
from pathlib import Path

import survey_data
from common import BUILD, ROOT, BenchError, machine, markdown_table, measure, progress
from survey_cases import CASES, NOT_TIMED
from survey_tools import Case, Job, Pipeline, Summary

SHARES = {"small": 0.01, "large": 1.0}
# A peer this many times slower than another is not run again.
HOPELESS = 2


def require_every_transform() -> None:
    reference = measure([BUILD / "joist", "transforms", "--markdown"]).output
    known = set(re.findall(r"^## (\w+)$", reference, re.M))
    tools = (tool for case in CASES for tool in case.joist.values())
    timed = {kind for tool in tools if isinstance(tool, Pipeline) for kind in tool.kinds}
    if missing := known - timed - NOT_TIMED.keys():
        raise BenchError(
            f"give these a case, or a reason in NOT_TIMED: {', '.join(sorted(missing))}"
        )
    if stale := NOT_TIMED.keys() - (known - timed):
        raise BenchError(f"these are timed or gone, yet in NOT_TIMED: {', '.join(sorted(stale))}")


def agree(ours: Summary, theirs: Summary, tolerance: float) -> bool:
    return len(ours) == len(theirs) > 0 and all(
        math.isclose(a, b, rel_tol=tolerance) if isinstance(a, float) else a == b
        for a, b in zip(ours, theirs, strict=True)
    )


def race(case: Case, source: Path, runs: int) -> dict[str, float]:
    """The best seconds of each tool. They take turns, so that a busy moment hits them alike."""
    best: dict[str, float] = {}
    summaries = {}
    with tempfile.TemporaryDirectory(prefix="joist-survey-") as folder:
        job = Job(source, Path(folder) / "out")
        for _ in range(runs):
            for name, tool in {**case.joist, **case.peers}.items():
                rivals = [best[peer] for peer in case.peers if peer in best]
                if name in case.peers and name in best and best[name] > HOPELESS * min(rivals):
                    continue
                job.out.mkdir()
                best[name] = min(best.get(name, math.inf), tool(job))
                if name not in summaries:
                    summaries[name] = case.check(job.out)
                shutil.rmtree(job.out)
    judge = next(iter(case.peers))
    for name, summary in summaries.items():
        if not agree(summary, summaries[judge], case.tolerance):
            raise BenchError(f"{name} gives {summary[:8]}, and {judge} {summaries[judge][:8]}")
    return best


def survey(case: Case, options: argparse.Namespace) -> list[tuple[float, list[str]]]:
    """A line of the table for each interface, with the ratio on the last size."""
    lines = {interface: [case.name, interface] for interface in case.joist}
    for size in options.sizes:
        rows = max(survey_data.SHARDS, round(case.rows * SHARES[size]))
        best = race(case, survey_data.make(case.source, rows, options.photos), options.runs)
        peer = min(case.peers, key=lambda name: best[name])
        ratios = {interface: best[peer] / best[interface] for interface in lines}
        for interface, line in lines.items():
            line += [f"{rows:,}", f"{best[interface]:.3f}", f"{peer} {best[peer]:.3f}"]
            line.append(f"{ratios[interface]:.2f}x")
    for line in lines.values():
        progress(" | ".join(line))
    return [(ratios[interface], line) for interface, line in lines.items()]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench survey", description=__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose names hold one of these")
    parser.add_argument("--sizes", nargs="+", choices=SHARES, default=list(SHARES))
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--photos", type=Path, default=ROOT.parent / "shared/data/coco/images")
    options = parser.parse_args()
    wanted = [name.lower() for name in options.names] or [""]
    cases = [case for case in CASES if any(name in case.name.lower() for name in wanted)]
    if not cases:
        parser.error("the cases are: " + "; ".join(case.name for case in CASES))

    require_every_transform()
    lines = []
    failed = 0
    for case in cases:
        try:
            lines += survey(case, options)
        except BenchError as error:
            progress(f"error: {case.name}: {error}")
            failed += 1
    header = ["Case", "Through"]
    for size in options.sizes:
        header += [f"Rows, {size}", "Joist, s", "Fastest peer, s", "Ratio"]
    print(f"{machine()}; best of {options.runs}. Above 1x, Joist is the faster.\n")
    print(markdown_table(header, [line for _, line in sorted(lines)]), end="\n\n")
    for name, reason in NOT_TIMED.items():
        print(f"- {name} is not timed: {reason}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
