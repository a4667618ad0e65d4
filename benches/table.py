"""Turns measurements into the lines of compare.py's table. A verdict in capitals is a failure."""

import math
import statistics
from dataclasses import dataclass

from targets import Mean, Native, Own, Target

Line = list[str]


@dataclass(frozen=True)
class Answer:
    """The time of one run, and for a row of the zoo the checksum of its result."""

    seconds: float
    checksum: float | None = None

    def agrees_with(self, other: "Answer") -> bool:
        """The tolerance is for `exp` and `ln`, which each device rounds in its own way."""
        if self.checksum is None or other.checksum is None:
            return True
        return math.isclose(self.checksum, other.checksum, rel_tol=1e-6, abs_tol=1e-3)


@dataclass(frozen=True)
class Measured:
    """One row of `guanaco bench`, at one size."""

    tag: str
    device: str
    row: str
    shape: str
    answer: Answer
    value: float
    unit: str

    def request(self, baseline: Native) -> str:
        return f"{self.row}/{baseline.name}={self.shape}"

    def value_at(self, seconds: float) -> float:
        """The figure for the same work in another time."""
        speed = self.answer.seconds / seconds
        return self.value * speed if self.unit.endswith("/s") else self.value / speed

    def seconds_at(self, value: float) -> float:
        """The time for the same work at another figure."""
        speed = value / self.value if self.unit.endswith("/s") else self.value / value
        return self.answer.seconds / speed


@dataclass(frozen=True)
class Results:
    ours: list[Measured]
    native: dict[str, Answer]
    """By request."""

    def is_absent(self, baseline: Native | Own) -> bool:
        return (
            isinstance(baseline, Native)
            and baseline.optional
            and not any(f"/{baseline.name}=" in request for request in self.native)
        )

    def answer(self, baseline: Native | Own, ours: Measured) -> Answer | None:
        if isinstance(baseline, Native):
            return self.native.get(ours.request(baseline))
        others = rows_of(baseline.tag, baseline.row, self.ours)
        if baseline.by_figure:
            # Both rows have run at the same sizes, in the same order.
            own = rows_of(ours.tag, ours.row, self.ours)
            if len(own) != len(others):
                return None
            return Answer(ours.seconds_at(others[own.index(ours)].value))
        return next((other.answer for other in others if other.shape == ours.shape), None)

    def pairs(self, target: Target) -> list[tuple[Measured, str, Answer | None]]:
        """Our row at each size, with the name and the answer of the baseline that counts."""
        return [
            (ours, *self.opponent(target, ours))
            for ours in rows_of(target.tag, target.row, self.ours)
        ]

    def opponent(self, target: Target, ours: Measured) -> tuple[str, Answer | None]:
        """A baseline that failed, or else the faster, with the other's figure after its name."""
        rivals = [target.rival] if target.rival and not self.is_absent(target.rival) else []
        ranked = []
        for baseline in [target.baseline, *rivals]:
            answer = self.answer(baseline, ours)
            if not (answer and answer.agrees_with(ours.answer)):
                return baseline.name, answer
            ranked.append((baseline.name, answer))
        (name, answer), *slower = sorted(ranked, key=lambda named: named[1].seconds)
        remarks = [f" ({other}: {ours.value_at(its.seconds):.4g})" for other, its in slower]
        return name + "".join(remarks), answer

    def speeds(self, target: Target) -> list[float]:
        return [
            theirs.seconds / ours.answer.seconds
            for ours, _, theirs in self.pairs(target)
            if theirs and theirs.agrees_with(ours.answer)
        ]


def rows_of(tag: str, row: str, measured: list[Measured]) -> list[Measured]:
    return [found for found in measured if (found.tag, found.row) == (tag, row)]


def judge(speed: float, least_speed: float | None, most_time: float | None = None) -> list[str]:
    if most_time is not None:
        verdict = "met" if 1 / speed <= most_time else "MISSED"
        return [f"time {1 / speed:.3f}", f"<= {most_time}", verdict]
    if least_speed is not None:
        verdict = "met" if speed >= least_speed else "MISSED"
        return [f"speed {speed:.3f}", f">= {least_speed}", verdict]
    return [f"speed {speed:.3f}", "", ""]


def target_lines(target: Target, results: Results) -> list[Line]:
    """One for each size."""
    lines = []
    for ours, name, theirs in results.pairs(target):
        start = [ours.tag, ours.row, ours.shape, ours.unit, f"{ours.value:.4g}", name]
        if theirs is None:
            lack = "absent" if results.is_absent(target.baseline) else "NO BASELINE"
            lines.append([*start, "", "", "", lack])
        elif not theirs.agrees_with(ours.answer):
            lines.append([*start, "", "", "", "RESULTS DIFFER"])
        else:
            speed = theirs.seconds / ours.answer.seconds
            verdict = judge(speed, target.least_speed, target.most_time)
            lines.append([*start, f"{ours.value_at(theirs.seconds):.4g}", *verdict])
    return lines or [
        [target.tag, target.row, "", "", "", target.baseline.name, "", "", "", "NOT RUN"]
    ]


def mean_lines(mean: Mean, results: Results, sizes: list[str]) -> list[Line]:
    """The geometric mean and the slowest row, at each size. A missing row spoils the verdicts."""
    tag = mean.targets[0].tag
    speeds = {target: results.speeds(target) for target in mean.targets}
    whole = {target: found for target, found in speeds.items() if len(found) == len(sizes)}
    if not whole:
        return [[tag, f"{mean.name}: mean", "", "", "", "", "", "", "", "NOT RUN"]]
    lines = []
    for index, size in enumerate(sizes):
        at_size = {target: found[index] for target, found in whole.items()}
        slowest = min(at_size, key=at_size.__getitem__)
        for label, speed, least in [
            (
                f"mean of {len(whole)}",
                statistics.geometric_mean(at_size.values()),
                mean.least_speed,
            ),
            (f"least ({slowest.row})", at_size[slowest], slowest.least_speed),
        ]:
            *figures, verdict = judge(speed, least)
            verdict = verdict if len(whole) == len(speeds) else "INCOMPLETE"
            lines.append([tag, f"{mean.name}: {label}", size, "", "", "", "", *figures, verdict])
    return lines


def compilation_line(target: Target, seconds: tuple[float, float] | None) -> Line:
    """NVRTC's time for our source and for the templates."""
    start = [target.tag, f"{target.row}: NVRTC", "", "s"]
    if seconds is None:
        return [*start, "", "templates", "", "", "", "NOT RUN"]
    ours, theirs = seconds
    verdict = judge(theirs / ours, target.least_speed, target.most_time)
    return [*start, f"{ours:.3g}", "templates", f"{theirs:.3g}", *verdict]


def print_table(lines: list[Line]) -> None:
    """Prints Markdown that also reads well in a terminal."""
    header = ["tag", "row", "extent", "unit", "guanaco", "baseline", "its figure", "ratio"]
    header += ["target", "verdict"]
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    for line in [header, ["-" * width for width in widths], *lines]:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
