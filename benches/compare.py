#!/usr/bin/env python3
"""Runs `guanaco bench` and the native baselines, and prints each ratio beside its target."""

import argparse
import fnmatch
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from targets import ALONE, TARGETS, Native, Own, Target

ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / "benches" / "native"
STARTED = time.monotonic()


@dataclass(frozen=True)
class Measured:
    """One row of `guanaco bench`, at one size."""

    tag: str
    row: str
    extent: tuple[int, ...]
    seconds: float
    value: float
    unit: str

    def request(self, baseline: Native) -> str:
        return f"{self.row}/{baseline.name}={self.extent[0]}"

    def value_at(self, seconds: float) -> float:
        """The figure for the same work in another time."""
        is_rate = self.unit.endswith("/s")
        return self.value * (self.seconds / seconds if is_rate else seconds / self.seconds)


def note(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:5.1f} s] {text}", file=sys.stderr, flush=True)


def output_of(*command: str | Path) -> str:
    """A program that fails has said why, and what it printed until then still counts."""
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout


def compiler_for(source: Path) -> list[str]:
    if source.suffix == ".cu":
        libraries = ["-lcublas"] if source.stem == "cublas" else []
        return ["nvcc", "-O3", "-std=c++17", "-arch=native", str(source), *libraries]
    command = ["g++", "-O3", "-std=c++17", "-march=native", str(source)]
    if source.stem == "openmp":
        return [*command, "-fopenmp"]
    return [*command, "-l:libOpenCL.so.1"]


def build(name: str, folder: Path) -> None:
    source = NATIVE / name
    program = folder / source.stem
    newest = max(file.stat().st_mtime for file in [source, *NATIVE.glob("harness.*")])
    if program.exists() and program.stat().st_mtime > newest:
        return
    program.unlink(missing_ok=True)
    command = compiler_for(source)
    if not shutil.which(command[0]):
        note(f"cannot build {name}: {command[0]} is not on PATH")
    elif subprocess.run([*command, "-o", program], check=False).returncode == 0:
        note(f"built {name}")


def build_guanaco() -> Path:
    command = ["cargo", "build", "--release", "-p", "guanaco-cli", "--message-format=json"]
    built = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    messages = map(json.loads, built.stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def choose_targets(options: argparse.Namespace) -> list[Target]:
    for tag in options.device:
        if tag not in (tags := sorted({target.tag for target in TARGETS})):
            sys.exit(f"error: `{tag}` has no targets; choose from {', '.join(tags)}")
    if not options.device:
        devices = json.loads(output_of(options.guanaco, "devices", "--json"))["devices"]
        options.device = [device["tag"] for device in devices]
    targets = [target for target in TARGETS if target.tag in options.device]
    rows = sorted({target.row for target in targets})
    for pattern in options.rows:
        if not fnmatch.filter(rows, pattern):
            sys.exit(f"error: `{pattern}` matches no row; choose from {', '.join(rows)}")
    chosen = {row for pattern in options.rows or ["*"] for row in fnmatch.filter(rows, pattern)}
    return [target for target in targets if target.row in chosen]


def run_guanaco(targets: list[Target], options: argparse.Namespace) -> list[Measured]:
    wanted = [Own(target.tag, target.row) for target in targets]
    wanted += [target.baseline for target in targets if isinstance(target.baseline, Own)]
    known = output_of(options.guanaco, "bench", "--list").split()
    processes: dict[tuple[str, str], set[str]] = {}
    for own in wanted:
        if own.row in known:
            name = f"{own.tag}-{own.row}" if own.row in ALONE else own.tag
            processes.setdefault((own.tag, name), set()).add(own.row)
    measured = []
    for (tag, name), rows in processes.items():
        note(f"guanaco bench: {name}")
        command = ["bench", "--json", "--quiet", "--exact", f"--only={','.join(rows)}"]
        sizes = [f"--size={options.size}"] if options.size else []
        text = output_of(options.guanaco, *command, f"--device={tag}:0", *sizes)
        if not text:
            continue
        (options.out / f"{name}.json").write_text(text)
        measured += [
            Measured(tag, r["name"], (*r["extent"],), r["seconds"]["median"], r["value"], r["unit"])
            for r in json.loads(text)["devices"][0]["rows"]
            if r["status"] == "ok"
        ]
    return measured


def rows_of(tag: str, row: str, measured: list[Measured]) -> list[Measured]:
    return [found for found in measured if (found.tag, found.row) == (tag, row)]


def run_native(targets: list[Target], measured: list[Measured], folder: Path) -> dict[str, float]:
    """The seconds that each request took."""
    requests: dict[Path, list[str]] = {}
    for target in targets:
        if isinstance(target.baseline, Native):
            program = folder / Path(target.baseline.source).stem
            for found in rows_of(target.tag, target.row, measured):
                requests.setdefault(program, []).append(found.request(target.baseline))
    seconds = {}
    for program, arguments in requests.items():
        if program.exists():
            note(f"baselines of {program.name}")
            for line in output_of(program, *arguments).splitlines():
                request, answer = line.split()
                seconds[request] = float(answer)
    return seconds


def run_in_turns(
    targets: list[Target], options: argparse.Namespace
) -> tuple[list[Measured], dict[str, float]]:
    """The median run of each row and each request. Turns let both meet the same disturbances."""
    ours: dict[tuple[str, str, tuple[int, ...]], list[Measured]] = {}
    theirs: dict[str, list[float]] = {}
    for _ in range(options.runs):
        measured = run_guanaco(targets, options)
        for found in measured:
            ours.setdefault((found.tag, found.row, found.extent), []).append(found)
        for request, seconds in run_native(targets, measured, options.out).items():
            theirs.setdefault(request, []).append(seconds)
    # A row that failed in any run has no figure.
    whole = [runs for runs in ours.values() if len(runs) >= options.runs]
    return (
        [sorted(runs, key=lambda found: found.seconds)[len(runs) // 2] for runs in whole],
        {request: statistics.median_high(runs) for request, runs in theirs.items()},
    )


def compare(target: Target, measured: list[Measured], native: dict[str, float]) -> list[list[str]]:
    """The table's lines for one target: one for each size."""
    baseline = target.baseline
    name = baseline.name if isinstance(baseline, Native) else f"{baseline.tag} {baseline.row}"
    lines = []
    for ours in rows_of(target.tag, target.row, measured):
        if isinstance(baseline, Native):
            theirs = native.get(ours.request(baseline))
        else:
            others = rows_of(baseline.tag, baseline.row, measured)
            theirs = next((other.seconds for other in others if other.extent == ours.extent), None)
        start = [ours.tag, ours.row, "x".join(map(str, ours.extent)), ours.unit]
        start += [f"{ours.value:.4g}", name]
        if theirs is None:
            lines.append([*start, "", "", "", "NO BASELINE"])
        else:
            verdict = judge(target, theirs / ours.seconds)
            lines.append([*start, f"{ours.value_at(theirs):.4g}", *verdict])
    return lines or [[target.tag, target.row, "", "", "", name, "", "", "", "NOT RUN"]]


def judge(target: Target, speed: float) -> list[str]:
    if target.most_time is not None:
        verdict = "met" if 1 / speed <= target.most_time else "MISSED"
        return [f"time {1 / speed:.3f}", f"<= {target.most_time}", verdict]
    if target.least_speed is not None:
        verdict = "met" if speed >= target.least_speed else "MISSED"
        return [f"speed {speed:.3f}", f">= {target.least_speed}", verdict]
    return [f"speed {speed:.3f}", "", ""]


def print_table(lines: list[list[str]]) -> None:
    """Prints Markdown that also reads well in a terminal."""
    header = ["tag", "row", "extent", "unit", "guanaco", "baseline", "its figure", "ratio"]
    header += ["target", "verdict"]
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    for line in [header, ["-" * width for width in widths], *lines]:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="such as heat or 'copy-*' (default: all)")
    add(
        "-d",
        "--device",
        type=lambda text: text.split(","),
        default=[],
        metavar="TAGS",
        help="such as cuda,cpu-rayon (default: those that this machine has)",
    )
    add("-s", "--size", metavar="LIST", help="as for `guanaco bench`")
    add("--runs", type=int, default=1, metavar="N", help="take the median of N runs (default: 1)")
    add("--guanaco", type=Path, metavar="FILE", help="a built program (default: cargo builds it)")
    add(
        "--out",
        type=Path,
        default=ROOT / "target" / "benches",
        metavar="FOLDER",
        help="for the baselines and the last run's result files (default: target/benches)",
    )
    add("--build-only", action="store_true", help="build the baselines and run nothing")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    options.guanaco = (options.guanaco or build_guanaco()).resolve()
    options.out = options.out.resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    targets = choose_targets(options)
    sources = {target.baseline.source for target in targets if isinstance(target.baseline, Native)}
    # All compilers finish first, so that none disturbs a timing.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: build(source, options.out), sources))
    if options.build_only:
        return int(not all((options.out / Path(source).stem).exists() for source in sources))
    measured, native = run_in_turns(targets, options)
    lines = [line for target in targets for line in compare(target, measured, native)]
    note("done")
    print_table(lines)
    return int(any(line[-1].isupper() for line in lines))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
