#!/usr/bin/env python3
"""Runs `guanaco bench` and the native baselines, and prints each ratio beside its target."""

import argparse
import fnmatch
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nvrtc
import table
from table import Answer, Line, Measured, Results, rows_of
from targets import (
    ALONE,
    GROUPS,
    MEANS,
    SMOOTHER,
    SMOOTHER_COMPILATION,
    TARGETS,
    Native,
    Own,
    Target,
)

ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / "benches" / "native"
DUMP = "smoother-source"
STARTED = time.monotonic()


def note(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:5.1f} s] {text}", file=sys.stderr, flush=True)


def output_of(*command: str | Path, **variables: str) -> str:
    """A program that fails has said why, and what it printed until then still counts."""
    env = os.environ | variables
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, env=env).stdout


def compiler_for(source: Path) -> list[str]:
    # The zoo has guanaco's arithmetic, on the device and in the host's check.
    exact = source.stem.startswith("zoo")
    if source.suffix == ".cu":
        flags = ["-fmad=false", "-Xcompiler=-ffp-contract=off"] * exact
        libraries = ["-lcublas"] if source.stem == "cublas" else []
        return ["nvcc", "-O3", "-std=c++17", "-arch=native", *flags, str(source), *libraries]
    command = [
        "g++",
        "-O3",
        "-std=c++17",
        "-march=native",
        *["-ffp-contract=off"] * exact,
        str(source),
    ]
    if source.stem == "openmp":
        return [*command, "-fopenmp"]
    return [*command, "-l:libOpenCL.so.1"]


def build(name: str, folder: Path) -> None:
    source = NATIVE / name
    program = folder / source.stem
    included = [file for file in NATIVE.rglob("*") if file.suffix in (".hpp", ".cuh", ".cl")]
    newest = max(file.stat().st_mtime for file in [source, *included])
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
    chosen: set[str] = set()
    for pattern in options.rows or ["*"]:
        matches = set(GROUPS.get(pattern, fnmatch.filter(rows, pattern))).intersection(rows)
        if not matches:
            sys.exit(f"error: `{pattern}` matches no row; choose from {', '.join(rows)}")
        chosen |= matches
    return [target for target in targets if target.row in chosen]


def read_rows(text: str) -> list[Measured]:
    """The rows of a result file that have a figure."""
    (device,) = json.loads(text)["devices"]
    tag, name, measured = device["tag"], device["name"], []
    for r in device["rows"]:
        if r["status"] == "ok":
            shape = "x".join(map(str, r["extent"]))
            answer = Answer(r["seconds"]["median"], r.get("checksum"))
            measured.append(Measured(tag, name, r["name"], shape, answer, r["value"], r["unit"]))
        elif r["status"] == "skipped":
            note(f"{tag} {r['name']} skipped: {r['reason']}")
    return measured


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
        variables = {}
        if (tag, rows) == (SMOOTHER.tag, {SMOOTHER.row}):
            shutil.rmtree(options.out / DUMP, ignore_errors=True)
            variables["GUANACO_DUMP"] = str(options.out / DUMP)
        text = output_of(options.guanaco, *command, f"--device={tag}:0", *sizes, **variables)
        if text:
            (options.out / f"{name}.json").write_text(text)
            measured += read_rows(text)
    return measured


def run_native(targets: list[Target], measured: list[Measured], folder: Path) -> dict[str, Answer]:
    """The answer to each request."""
    requests: dict[Path, list[str]] = {}
    for target in targets:
        if isinstance(target.baseline, Native):
            program = folder / Path(target.baseline.source).stem
            for found in rows_of(target.tag, target.row, measured):
                requests.setdefault(program, []).append(found.request(target.baseline))
    # The OpenCL baselines take the runtime that guanaco took.
    cpu = next((found.device for found in measured if found.tag == "sycl-cpu"), None)
    variables = {"OPENCL_CPU": cpu} if cpu else {}
    answers = {}
    for program, arguments in requests.items():
        if program.exists():
            note(f"baselines of {program.name}")
            for line in output_of(program, *arguments, **variables).splitlines():
                request, *numbers = line.split()
                answers[request] = Answer(*map(float, numbers))
    return answers


def run_in_turns(targets: list[Target], options: argparse.Namespace) -> Results:
    """The median run of each row and each request. Turns let both meet the same disturbances."""
    ours: dict[tuple[str, str, str], list[Measured]] = {}
    theirs: dict[str, list[Answer]] = {}
    for _ in range(options.runs):
        measured = run_guanaco(targets, options)
        for found in measured:
            ours.setdefault((found.tag, found.row, found.shape), []).append(found)
        for request, answer in run_native(targets, measured, options.out).items():
            theirs.setdefault(request, []).append(answer)
    # What failed in any run has no figure.
    return Results(
        [
            sorted(runs, key=lambda found: found.answer.seconds)[len(runs) // 2]
            for runs in ours.values()
            if len(runs) >= options.runs
        ],
        {
            request: sorted(runs, key=lambda answer: answer.seconds)[len(runs) // 2]
            for request, runs in theirs.items()
            if len(runs) >= options.runs
        },
    )


def time_compilation(options: argparse.Namespace) -> tuple[float, float] | None:
    """NVRTC's time for the slowest source that the smoother dumped, and for the templates."""
    dumped = list((options.out / DUMP).glob("smooth*.cu"))
    if not dumped:
        return None
    note("NVRTC")
    try:
        theirs, *ours = nvrtc.median_seconds([nvrtc.TEMPLATES, *dumped], options.runs)
    except OSError as error:
        note(str(error))
        return None
    return max(ours), theirs


def all_lines(targets: list[Target], results: Results, options: argparse.Namespace) -> list[Line]:
    """A mean follows its last row, if all of its rows were chosen."""
    lines = []
    for target in targets:
        lines += table.target_lines(target, results)
        for mean in MEANS:
            if target == mean.targets[-1] and set(mean.targets) <= set(targets):
                lines += table.mean_lines(mean, results, (options.size or "").split(","))
        if target == SMOOTHER:
            lines.append(table.compilation_line(SMOOTHER_COMPILATION, time_compilation(options)))
    return lines


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="such as heat, 'copy-*' or zoo (default: all)")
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
    lines = all_lines(targets, run_in_turns(targets, options), options)
    note("done")
    table.print_table(lines)
    return int(any(line[-1].isupper() for line in lines))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
