"""Derives the constants of the elementary functions. It needs mpmath.

    python scripts/coefficients.py | rustfmt > src/library/elementary/coefficients.rs

Each polynomial is the shortest whose error is within its allowance, with its coefficients rounded.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp  # type: ignore

Number = Any
Vector = Any
Function = Callable[[Number], Number]

mp.prec = 400
SINGLE, DOUBLE = 24, 53
NODES = 160
LAWSON_ROUNDS = 12


@dataclass(frozen=True)
class Polynomial:
    """It approximates `function` from `low` to `high`."""

    name: str
    doc: str
    function: Function
    low: Number
    high: Number
    # The relative error of the final result for each unit of error in the polynomial.
    weight: Function
    # The greatest such error, in units of 2^-digits.
    allowance: float
    # Coefficients that go before the fitted ones.
    leading: tuple[int, ...] = ()


def rounded(value: Number, digits: int) -> Number:
    with mp.workprec(digits):
        return +value


def least_squares(xs: list[Number], ys: list[Number], weights: list[Number], count: int) -> Vector:
    moments, projections, terms = [], [], weights
    for _ in range(2 * count - 1):
        moments.append(mp.fsum(terms))
        projections.append(mp.fdot(terms, ys))
        terms = [term * x for term, x in zip(terms, xs, strict=True)]
    return mp.lu_solve([moments[row : row + count] for row in range(count)], projections[:count])


def fit(polynomial: Polynomial, digits: int) -> list[Number]:
    middle, radius = (polynomial.high + polynomial.low) / 2, (polynomial.high - polynomial.low) / 2
    xs = [middle + radius * mp.cospi((node + mp.mpf(0.5)) / NODES) for node in range(NODES)]
    ys, scales = [polynomial.function(x) for x in xs], [abs(polynomial.weight(x)) for x in xs]
    allowance = mp.ldexp(polynomial.allowance, -digits)

    def errors(coefficients: Vector) -> list[Number]:
        values = (mp.polyval(list(coefficients), x, asc=True) for x in xs)
        return [abs(value - y) * scale for value, y, scale in zip(values, ys, scales, strict=True)]

    for count in range(1, 32):
        weights = [scale**2 for scale in scales]
        if max(errors(least_squares(xs, ys, weights, count))) > 4 * allowance:
            continue
        # Lawson's algorithm: weights that grow with the error lead to the least greatest error.
        for _ in range(LAWSON_ROUNDS):
            found = errors(least_squares(xs, ys, weights, count))
            weights = [weight * error for weight, error in zip(weights, found, strict=True)]
        # The later coefficients make up for the rounding of the earlier.
        coefficients, rest = [], ys
        for left in range(count, 0, -1):
            first = rounded(least_squares(xs, rest, weights, left)[0], digits)
            coefficients.append(first)
            rest = [(y - first) / x for x, y in zip(xs, rest, strict=True)]
            weights = [weight * x**2 for x, weight in zip(xs, weights, strict=True)]
        if max(errors(coefficients)) <= allowance:
            return [*polynomial.leading, *coefficients]
    raise ValueError(f"no polynomial {polynomial.name} is within its allowance at {digits} digits")


def odd(name: str, formula: str, function: Function, high: Number, allowance: float) -> Polynomial:
    """For a function that starts as `x`."""
    return Polynomial(
        name,
        f"`{formula} = x + x³ P(x²)`, to {mp.nstr(high, 3)}.",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        0,
        mp.mpf(high) ** 2,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        allowance,
    )


def even(name: str, formula: str, function: Function, high: Number) -> Polynomial:
    """For a function that starts as 1."""
    return Polynomial(
        name,
        f"`{formula} = 1 + x² P(x²)`, to {mp.nstr(high, 3)}.",
        lambda z: (function(mp.sqrt(z)) - 1) / z,
        0,
        mp.mpf(high) ** 2,
        lambda z: z / function(mp.sqrt(z)),
        0.1,
    )


def erfc_scaled(t: Number) -> Number:
    x = 3 * (0.5 + t) / (0.5 - t)
    return (x + 3) * mp.exp(x * x) * mp.erfc(x)


def stirling_rest(w: Number) -> Number:
    x = 1 / mp.sqrt(w)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def polynomials(digits: int) -> list[Polynomial]:
    # A reduced argument may overshoot, since its multiple is found with a rounded constant.
    ln_2, eighth_turn = mp.ln2 * 1.001, mp.pi / 4 + (0.01 if digits == SINGLE else 1e-6)
    erf_end, erfc_end = (4, mp.mpf(10.5)) if digits == SINGLE else (6, mp.mpf(27.5))
    root, half = mp.sqrt(2) * 1.00001, mp.mpf(0.5)
    return [
        Polynomial(
            "EXP",
            "`exp x = P(x)`, within ln 2 of zero.",
            lambda x: (mp.expm1(x) - x) / x**2,
            -ln_2,
            ln_2,
            lambda x: x**2 / mp.exp(x),
            0.4,
            leading=(1, 1),
        ),
        Polynomial(
            "EXP_M1",
            "`exp x = 1 + x + x² P(x)`, within half of ln 2 of zero.",
            lambda x: (mp.expm1(x) - x) / x**2,
            -ln_2 / 2,
            ln_2 / 2,
            lambda x: x**2 / mp.expm1(x),
            0.1,
        ),
        Polynomial(
            "EXP2",
            "`2^x = P(x)`, within a half of zero.",
            lambda x: (2**x - 1) / x,
            -half,
            half,
            lambda x: x / 2**x,
            0.3,
            leading=(1,),
        ),
        odd("SINH", "sinh x", mp.sinh, ln_2 / 2, 0.1),
        even("COSH", "cosh x", mp.cosh, ln_2 / 2),
        odd("TANH", "tanh x", mp.tanh, 0.75, 0.4),
        Polynomial(
            "LN_1P",
            "`ln(1 + x) = x + x² P(x)`, for `1 + x` from √½ to √2.",
            lambda x: (mp.log1p(x) - x) / x**2,
            1 / root - 1,
            root - 1,
            lambda x: x**2 / mp.log1p(x),
            0.55,
        ),
        Polynomial(
            "LN_RATIO",
            "`ln((1 + x) / (1 - x)) = 2 x + 2 x³ / 3 + x⁵ P(x²)`, for a ratio from √½ to √2.",
            lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
            0,
            ((root - 1) / (root + 1)) ** 2,
            lambda z: z**2 / 2,
            2**-10 if digits == SINGLE else 2**-13,
        ),
        odd("SIN", "sin x", mp.sin, eighth_turn, 0.15),
        even("COS", "cos x", mp.cos, eighth_turn),
        odd("TAN", "tan x", mp.tan, eighth_turn, 0.2),
        odd("ASIN", "asin x", mp.asin, 0.5, 0.15),
        odd("ATAN", "atan x", mp.atan, 1, 0.2),
        Polynomial(
            "ERF",
            "`erf x = x + x P(x²)`, to 1.",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            0,
            mp.mpf(1),
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
            0.3,
        ),
        Polynomial(
            "LN_ERFC",
            "`erf(1 + x) = 1 - exp P(x)`, from zero until that rounds to 1.",
            lambda x: mp.log(mp.erfc(1 + x)),
            0,
            mp.mpf(erf_end - 1),
            lambda x: mp.erfc(1 + x),
            0.3,
        ),
        Polynomial(
            "ERFC",
            "`erfc x = exp(-x²) P(x / (x + 3) - ½) / (x + 3)`, from zero until that rounds to zero.",
            erfc_scaled,
            -half,
            erfc_end / (erfc_end + 3) - half,
            lambda t: 1 / erfc_scaled(t),
            1,
        ),
        Polynomial(
            "STIRLING",
            "`ln Γ(x) = (x - ½) ln x - x + ln √(2 pi) + P(1 / x²) / x`, from 3.5.",
            stirling_rest,
            0,
            1 / mp.mpf(3.5) ** 2,
            mp.sqrt,
            0.02,
        ),
        odd("SIN_PI", "sin(pi x) / pi", lambda x: mp.sinpi(x) / mp.pi, 0.5, 0.5),
    ]


def literal(value: Number, digits: int) -> str:
    """The shortest decimal that rounds to `value`."""
    texts = (f"{float(value):.{places}e}" for places in range(17))
    return repr(float(next(text for text in texts if rounded(mp.mpf(text), digits) == value)))


def print_polynomials() -> None:
    for single, double in zip(polynomials(SINGLE), polynomials(DOUBLE), strict=True):
        lists = (
            ", ".join(literal(value, digits) for value in fit(polynomial, digits))
            for polynomial, digits in ((single, SINGLE), (double, DOUBLE))
        )
        print(f"\n/// {double.doc}")
        print("pub const {}: Polynomial = (&[{}], &[{}]);".format(double.name, *lists))


def print_constant(name: str, value: Number, parts: int) -> None:
    """Each part after the first is what the roundings before it have lost."""
    rests = {SINGLE: value, DOUBLE: value}
    for suffix in ("", "_LOW", "_LOWEST")[:parts]:
        heads = {digits: rounded(rest, digits) for digits, rest in rests.items()}
        rests = {digits: rest - heads[digits] for digits, rest in rests.items()}
        both = ", ".join(literal(head, digits) for digits, head in heads.items())
        print(f"pub const {name}{suffix}: Constant = ({both});")


def print_two_over_pi() -> None:
    words = 20
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (words - 1)))
    table = (f"0x{bits >> 64 * word & (2**64 - 1):016x}" for word in reversed(range(words)))
    print("\n/// The bits of 2 / pi. The first word is those before the point.")
    print(f"pub const TWO_OVER_PI: [u64; {words}] = [{', '.join(table)}];")


def main() -> None:
    print("//! Written by `scripts/coefficients.py`.")
    print("#![allow(clippy::approx_constant, clippy::excessive_precision)]")
    print("\nuse super::format::{Constant, Polynomial};")
    print("\n// Each `_LOW` is what the rounding of the constant before it has lost.")
    print_constant("LN_2", mp.log(2), 2)
    print_constant("LOG2_E", 1 / mp.log(2), 2)
    print_constant("LOG10_E", 1 / mp.log(10), 2)
    print_constant("LOG10_2", mp.log10(2), 2)
    print_constant("HALF_PI", mp.pi / 2, 3)
    print_constant("TWO_THIRDS", mp.mpf(2) / 3, 2)
    print_constant("LN_ROOT_OF_TAU_OVER_E", (mp.log(2 * mp.pi) - 1) / 2, 2)
    print_polynomials()
    print_two_over_pi()


if __name__ == "__main__":
    main()
