# environments: peers,peer-daft,peer-img2dataset,beam
"""Times `joist images` beside img2dataset, Daft, Beam Python and a bare Pillow loop.

Prints Markdown: every figure, then Joist's ratios against its targets.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import images_tools as tools
from common import BUILD, CORES, ROOT, machine, markdown_table
from images_site import ADDRESSES, Job, Site, serve
from images_tools import BEAM, DAFT, IMG2DATASET, JOIST, PEERS, PILLOW, Result

# Slower inputs get a share of the rows.
INPUTS = {
    "420": ("4:2:0 JPEG", 0.3),
    "progressive": ("Progressive JPEG", 0.2),
    "12mp": ("12-megapixel JPEG", 0.02),
    "png": ("PNG", 0.1),
}
SMALL_ROWS = 500
FLAT_GROWTH = 1.25


class Bench:
    def __init__(self, site: Site, folder: Path, options: argparse.Namespace) -> None:
        self.site = site
        self.folder = folder
        self.rows: int = options.rows
        self.peers: list[str] = options.peers
        self.runs: int = options.runs
        self.results: dict[tuple[Job, str], Result] = {}
        self.titles: dict[Job, str] = {}
        self.verdicts: list[list[str]] = []

    def time(self, title: str, job: Job, peers: Iterable[str] = (), runs: int = 1) -> Result:
        """Runs Joist and the chosen ones of `peers` in turn, and returns Joist's median run."""
        self.titles.setdefault(job, title)
        names = [JOIST, *(peer for peer in peers if peer in self.peers)]
        trials: dict[str, list[Result]] = {n: [] for n in names if (job, n) not in self.results}
        for _ in range(max(runs, self.runs)):
            for name, results in trials.items():
                results.append(tools.run(name, job, self.site, self.folder))
        for name, results in trials.items():
            self.results[job, name] = sorted(results, key=lambda r: r.rate)[len(results) // 2]
        return self.results[job, JOIST]

    def best(self, job: Job, peers: list[str]) -> list[str]:
        """The fastest of `peers` on a job; all of them while none has run it."""
        timed = [peer for peer in peers if (job, peer) in self.results]
        return [max(timed, key=lambda peer: self.results[job, peer].rate)] if timed else peers

    def judge(self, measure: str, figure: str, target: str = "", met: bool | None = None) -> None:
        self.verdicts.append([measure, figure, target, {True: "yes", False: "NO", None: ""}[met]])

    def compare(self, job: Job, peers: list[str], target: float | None = None) -> None:
        peer = self.best(job, peers)[0]
        if (job, peer) not in self.results:
            return
        ratio = self.results[job, JOIST].rate / self.results[job, peer].rate
        chosen = [name for name in peers if name in self.peers]
        among = f", the best of {', '.join(chosen)}" if len(chosen) > 1 else ""
        measure = f"{self.titles[job]}: images/s against {peer}{among}"
        if target is None:
            self.judge(measure, f"{ratio:.2f}x")
        else:
            # A target is judged only against all the peers that it names.
            met = ratio >= target if chosen == peers else None
            self.judge(measure, f"{ratio:.2f}x", f"{target:g}x or more", met)

    def report(self) -> str:
        figures = [
            [
                self.titles[job],
                f"{job.rows:,}",
                name,
                f"{result.seconds:.2f}",
                f"{result.rate:,.0f}",
                f"{result.cpu_ms:.2f}",
                f"{result.peak_mb:,.0f}",
                f"{result.image_bytes / job.rows / 1024:.1f}",
            ]
            for (job, name), result in self.results.items()
        ]
        header = ["Job", "Rows", "Tool", "Seconds", "Images/s", "CPU ms per image", "Peak MB"]
        parts = [
            f"On {machine()}, with {len(self.site.photos())} photos.",
            markdown_table([*header, "KB per image"], figures),
            markdown_table(["Measure", "Joist", "Target", "Met"], self.verdicts),
            tools.NOTES,
        ]
        return "\n\n".join(parts)


def plain(bench: Bench) -> None:
    job = Job(bench.rows)
    bench.time("Photos", job, PEERS)
    bench.compare(job, [IMG2DATASET, DAFT], 2)
    bench.compare(job, [BEAM], 1.4)
    bench.compare(job, [PILLOW], 1.4)


def delayed(bench: Bench) -> None:
    one = Job(bench.rows, delayed=True)
    bench.time("50 ms replies, 1% at 3 s, one host", one, PEERS)
    bench.compare(one, PEERS, 2)
    # No peer limits its requests by host, so the best on one host stands for them all.
    several = Job(bench.rows, delayed=True, hosts=len(ADDRESSES))
    bench.time(f"50 ms replies, 1% at 3 s, {several.hosts} hosts", several, bench.best(one, PEERS))
    bench.compare(several, PEERS, 2)


def inputs(bench: Bench) -> None:
    others = bench.best(Job(bench.rows), [IMG2DATASET, DAFT])
    for kind, (title, share) in INPUTS.items():
        job = Job(max(CORES, round(bench.rows * share)), kind)
        bench.time(title, job, [PILLOW, *others])
        bench.compare(job, others)
        bench.compare(job, [PILLOW])


def floor(bench: Bench) -> None:
    cpu_ms = bench.time("Photos", Job(bench.rows)).cpu_ms
    floor_ms = float(subprocess.check_output([BUILD / "bench/jpeg_floor", *bench.site.photos()]))
    measure = f"CPU per image against libjpeg-turbo's decode plus encode ({floor_ms:.2f} ms)"
    bench.judge(measure, f"{cpu_ms / floor_ms:.2f}x", "at most 1.2x", cpu_ms <= 1.2 * floor_ms)


def memory(bench: Bench) -> None:
    once = bench.time("Photos", Job(bench.rows)).peak_mb
    tenfold = bench.time("Photos", Job(10 * bench.rows)).peak_mb
    bench.judge("Peak memory", f"{once:.0f} MB", "under 200 MB", once < 200)
    target = f"under 200 MB, and within {FLAT_GROWTH - 1:.0%}"
    met = tenfold < min(200, FLAT_GROWTH * once)
    bench.judge("Peak memory at ten times the rows", f"{tenfold:.0f} MB", target, met)


def small(bench: Bench) -> None:
    busy = bench.time("A small manifest", Job(SMALL_ROWS), runs=3).busy_cores
    measure = f"Cores busy on {SMALL_ROWS} rows"
    bench.judge(measure, f"{busy:.2f} of {CORES}", "over 75% of them", busy > 0.75 * CORES)


def start(bench: Bench) -> None:
    seconds = bench.time("Two rows", Job(2), runs=9).seconds
    bench.judge("A two-row manifest", f"{seconds:.3f} s", "under 0.15 s", seconds < 0.15)


SCENARIOS: dict[str, Callable[[Bench], None]] = {
    scenario.__name__: scenario
    for scenario in (plain, floor, delayed, inputs, memory, small, start)
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench images", description=__doc__)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=PEERS, help="with no name, only Joist runs"
    )
    parser.add_argument("--rows", type=int, default=10_000, help="10,000 unless given")
    parser.add_argument("--runs", type=int, default=1, help="report the median of this many")
    parser.add_argument(
        "--photos",
        type=Path,
        default=ROOT.parent / "shared/data/coco/images",
        help="a folder of JPEG photos, such as COCO's",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory(prefix="joist-bench-") as name:
        folder = Path(name)
        with serve(options.photos, folder / "site") as site:
            # Untimed, so that no tool pays for reading its own files from a cold disk.
            for tool in [JOIST, *options.peers]:
                tools.run(tool, Job(CORES), site, folder)
            bench = Bench(site, folder, options)
            try:
                for scenario in options.scenarios:
                    SCENARIOS[scenario](bench)
            finally:
                print(bench.report())


if __name__ == "__main__":
    main()
