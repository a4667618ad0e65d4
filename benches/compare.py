#!/usr/bin/env python3
"""Runs `guanaco bench` and the native baselines, and prints each ratio beside its target."""

import argparse
import fnmatch
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import nvrtc
import table
from table import Answer, Line, Measured, Results, rows_of
from targets import (
    ALONE,
    FIRST_LAUNCH_SIZE,
    FIRST_LAUNCHES,
    GROUPS,
    MEANS,
    SMOOTHER,
    SMOOTHER_COMPILATION,
    TARGETS,
    VECTORS,
    Own,
    Target,
)

ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / "benches" / "native"
DUMP = "smoother-source"
STARTED = time.monotonic()
LIBRARIES = {
    "cublas.cu": ["cublas"],
    "matmul_cublas.cu": ["cublas"],
    "matmul_openblas.cpp": ["openblas"],
    "cufft.cu": ["cufft"],
    "apps_cufft.cu": ["cufft"],
    "apps_fftw_openmp.cpp": ["fftw3_omp", "fftw3"],
    "cusparse.cu": ["cusparse"],
    "fftw_openmp.cpp": ["fftw3f_omp", "fftw3_omp", "fftw3f", "fftw3"],
}


def note(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:5.1f} s] {text}", file=sys.stderr, flush=True)


def output_of(*command: str | Path, **variables: str) -> str:
    """A program that fails has said why, and what it printed until then still counts."""
    env = os.environ | variables
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, env=env).stdout


def compiler_for(source: Path, vectors: str | None) -> list[str]:
    # These have guanaco's arithmetic, on the device and in the host's check.
    exact = source.stem.startswith(("zoo", "examples"))
    is_app = source.stem.startswith("apps")
    libraries = [f"-l{name}" for name in LIBRARIES.get(source.name, [])]
    if source.suffix == ".cu":
        flags = ["-fmad=false", "-Xcompiler=-ffp-contract=off"] * exact
        flags += ["-Xcompiler=-fopenmp"] * is_app
        return ["nvcc", "-O3", "-std=c++17", "-arch=native", *flags, str(source), *libraries]
    command = ["g++", "-O3", "-std=c++17", *["-ffp-contract=off"] * exact, str(source), *libraries]
    if not source.stem.endswith("openmp"):
        return [*command, "-march=native", *([] if libraries else ["-l:libOpenCL.so.1"])]
    command += ["-fopenmp", f"-march={VECTORS[vectors].march if vectors else 'native'}"]
    if exact or is_app:
        # None of these changes a result. Without the first two, `sqrt` and `?:` stay scalar.
        command += ["-fno-math-errno", "-fno-trapping-math"]
        command += ["-mprefer-vector-width=512"] * (platform.machine() == "x86_64")
    return command + ["-mtune=native"] * bool(vectors)


def program_of(source: str, options: argparse.Namespace) -> Path:
    """OpenMP's programs are built for each instruction set."""
    name, folder = Path(source).stem, Path(options.out)
    return folder / (
        f"{name}-{options.vectors}" if options.vectors and name.endswith("openmp") else name
    )


def build(name: str, options: argparse.Namespace) -> None:
    source, program = NATIVE / name, program_of(name, options)
    included = [file for file in NATIVE.rglob("*") if file.suffix in (".hpp", ".cuh", ".cl")]
    newest = max(file.stat().st_mtime for file in [source, *included])
    if program.exists() and program.stat().st_mtime > newest:
        return
    program.unlink(missing_ok=True)
    command = compiler_for(source, options.vectors)
    if not shutil.which(command[0]):
        note(f"cannot build {name}: {command[0]} is not on PATH")
    elif subprocess.run([*command, "-o", program], check=False).returncode == 0:
        note(f"built {name}")


def build_guanaco() -> Path:
    command = ["cargo", "build", "--release", "-p", "guanaco-cli", "--message-format=json"]
    built = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    messages = map(json.loads, built.stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def choose_vectors(name: str) -> None:
    """Holds guanaco and Intel's runtime to an instruction set, in every process that follows."""
    cpus = Path("/proc/cpuinfo")
    if cpus.exists() and VECTORS[name].flag not in cpus.read_text().split():
        sys.exit(f"error: this CPU lacks {name}; choose other --vectors, or leave the option out")
    os.environ.update(GUANACO_VECTORS=name, CL_CONFIG_CPU_TARGET_ARCH=VECTORS[name].intel)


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
        sizes += [f"--class={options.app_class}"] if options.app_class else []
        variables = {}
        if (tag, rows) == (SMOOTHER.tag, {SMOOTHER.row}):
            shutil.rmtree(options.out / DUMP, ignore_errors=True)
            variables["GUANACO_DUMP"] = str(options.out / DUMP)
        text = output_of(options.guanaco, *command, f"--device={tag}:0", *sizes, **variables)
        if text:
            (options.out / f"{name}.json").write_text(text)
            measured += read_rows(text)
    for target in targets:
        if target.row in FIRST_LAUNCHES:
            measured += run_first_launch(target, options)
    return measured


def run_first_launch(target: Target, options: argparse.Namespace) -> list[Measured]:
    """The first launch less a later one, in a process of its own with an empty cache."""
    note(f"guanaco bench: {target.tag} {target.row}")
    command = ["bench", "--json", "--quiet", "--exact", f"--only={FIRST_LAUNCHES[target.row]}"]
    command += [f"--device={target.tag}:0", f"--size={FIRST_LAUNCH_SIZE}", "--samples=3"]
    with tempfile.TemporaryDirectory() as cache:
        text = output_of(options.guanaco, *command, GUANACO_CACHE_DIR=cache)
    if not text or not (rows := read_rows(text)):
        return []
    (later,), (row,) = rows, json.loads(text)["devices"][0]["rows"]
    if "warm_up_seconds" not in row:
        note(f"{options.guanaco} is too old to time a first launch")
        return []
    first, second = row["warm_up_seconds"]
    # Where nothing is compiled, noise can make the first launch the faster.
    seconds = max(first - min(second, later.answer.seconds), 1e-6)
    return [replace(later, row=target.row, answer=Answer(seconds), value=seconds * 1e3, unit="ms")]


def run_native(
    targets: list[Target], measured: list[Measured], options: argparse.Namespace
) -> dict[str, Answer]:
    """The answer to each request."""
    requests: dict[Path, list[str]] = {}
    for target in targets:
        for baseline in target.natives():
            program = program_of(baseline.source, options)
            for found in rows_of(target.tag, target.row, measured):
                requests.setdefault(program, []).append(found.request(baseline))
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
        for request, answer in run_native(targets, measured, options).items():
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
                sizes = (mean.name == "apps" and options.app_class) or options.size or ""
                lines += table.mean_lines(mean, results, sizes.split(","))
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
    add("--class", dest="app_class", type=str.upper, choices=[*"SWABCD"], help="for the apps")
    add(
        "--vectors",
        choices=VECTORS,
        help="the instruction set of guanaco and the CPU's baselines (default: the CPU's best)",
    )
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
    if options.vectors and not options.build_only:
        choose_vectors(options.vectors)
    options.guanaco = (options.guanaco or build_guanaco()).resolve()
    options.out = options.out.resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    targets = choose_targets(options)
    natives = {native for target in targets for native in target.natives()}
    # All compilers finish first, so that none disturbs a timing.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: build(source, options), {n.source for n in natives}))
    if options.build_only:
        return int(not all(n.optional or program_of(n.source, options).exists() for n in natives))
    lines = all_lines(targets, run_in_turns(targets, options), options)
    note("done")
    table.print_table(lines)
    return int(any(line[-1].isupper() for line in lines))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
