#!/usr/bin/env python3
"""Times a step of the melt and the flow against their ports to OpenMP and CUDA."""

import argparse
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import table
from compare import ROOT, build, output_of, program_of


@dataclass(frozen=True)
class Port:
    source: str
    least_speed: float
    sides: dict[str, int]
    """For each example."""


PORTS = {
    "cuda": Port("examples_cuda.cu", 0.95, {"melt": 64, "flow": 256}),
    "cpu-rayon": Port("examples_openmp.cpp", 0.9, {"melt": 32, "flow": 200}),
}


def seconds_in(text: str) -> float:
    """A program that fails its own check has said why, and gives no time."""
    found = re.search(r"\d\.\d+e[-+]?\d+", text)
    if not found:
        sys.exit("error: a program gave no time")
    return float(found[0])


def line_for(tag: str, example: str, options: argparse.Namespace) -> table.Line:
    port = PORTS[tag]
    side = port.sides[example]
    commands: list[list[str | Path]] = [
        [options.examples / example, f"--device={tag}", f"--side={side}"],
        [program_of(port.source, options), f"{example}={side}"],
    ]
    turns = [[seconds_in(output_of(*own)) for own in commands] for _ in range(options.runs)]
    ours, theirs = (statistics.median(times) for times in zip(*turns, strict=True))
    figures = [f"{ours * 1e3:.4g}", port.source, f"{theirs * 1e3:.4g}"]
    return [tag, example, str(side), "ms", *figures, *table.judge(theirs / ours, port.least_speed)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tags", nargs="+", choices=PORTS)
    parser.add_argument("--runs", type=int, default=3, help="take the median of so many")
    parser.add_argument("--examples", type=Path, help="a folder that has them built already")
    parser.set_defaults(out=ROOT / "target" / "benches", vectors=None)
    options = parser.parse_args()
    if not options.examples:
        command = ["cargo", "build", "--release", "--example=melt", "--example=flow"]
        subprocess.run(command, cwd=ROOT, check=True)
        options.examples = ROOT / "target" / "release" / "examples"
    options.out.mkdir(parents=True, exist_ok=True)
    for tag in options.tags:
        build(PORTS[tag].source, options)
    lines = [line_for(tag, name, options) for tag in options.tags for name in PORTS[tag].sides]
    table.print_table(lines)
    return int(any(line[-1].isupper() for line in lines))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
