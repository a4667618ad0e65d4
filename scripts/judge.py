"""Checks the elementary functions of f64 against MPFR. It needs gmpy2.

    guanaco-accuracy double 1000000 | python scripts/judge.py

With `--samples` it prints the exact results instead, which the suite keeps:

    guanaco-accuracy double 40 | python scripts/judge.py --samples > tests/language/accuracy.txt
"""

import math
import sys
from collections.abc import Callable
from itertools import groupby
from typing import Any

import gmpy2  # type: ignore

Number = Any

gmpy2.get_context().precision = 80

OF_TWO: dict[str, Callable[[Number, Number], Number]] = {
    "atan2": gmpy2.atan2,
    "hypot": gmpy2.hypot,
    "log": lambda x, base: gmpy2.log(x) / gmpy2.log(base),
    "powf": pow,
}
RENAMED: dict[str, Callable[[Number], Number]] = {
    "exp_m1": gmpy2.expm1,
    "ln": gmpy2.log,
    "ln_1p": gmpy2.log1p,
    "ln_gamma": lambda x: gmpy2.lgamma(x)[0],
    "rsqrt": lambda x: 1 / gmpy2.sqrt(x),
}


def exact(name: str, x: str, y: str) -> tuple[float, float]:
    """The nearest f64, and what lies beyond it."""
    first, second = gmpy2.mpfr(float(x)), gmpy2.mpfr(float(y))
    if name in OF_TWO:
        value = OF_TWO[name](first, second)
    else:
        value = (RENAMED.get(name) or getattr(gmpy2, name))(first)
    nearest = float(value)
    return nearest, float(value - nearest) if math.isfinite(nearest) else 0.0


def error(name: str, x: str, y: str, result: str) -> float:
    """In units of the last place. The wrong infinity or zero is infinitely far."""
    actual, (nearest, beyond) = float(result), exact(name, x, y)
    if not (math.isfinite(actual) and math.isfinite(nearest)) or actual == nearest == 0:
        return 0 if repr(actual) == repr(nearest) else math.inf
    size = abs(nearest) if beyond * nearest >= 0 else math.nextafter(abs(nearest), 0)
    return abs(actual - nearest - beyond) / math.ulp(max(size, 1) if name == "ln_gamma" else size)


def main() -> int:
    rows = (line.split() for line in sys.stdin)
    if sys.argv[1:] == ["--samples"]:
        for name, _, x, y, _ in rows:
            nearest, beyond = exact(name, x, y)
            print(name, x, y if name in OF_TWO else 0, nearest, f"{beyond:.3g}")
        return 0
    verdicts = []
    for (name, bound), group in groupby(rows, key=lambda row: row[:2]):
        worst, x, y = max((error(name, x, y, result), x, y) for _, _, x, y, result in group)
        verdicts.append(worst <= float(bound))
        print(f"{name:9}{worst:6.3f} at ({x}, {y}){'' if verdicts[-1] else '  FAILS'}", flush=True)
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
