"""Derives the library's constants: `python3 coefficients.py > coefficients.h`, with mpmath.

Each polynomial interpolates its function at Chebyshev's nodes, which is within a bit or two of the
best that its degree allows. It has the least degree that meets its tolerance.
"""

import textwrap
from collections.abc import Callable, Iterator

from mpmath import (
    asin,
    atan,
    cbrt,
    cos,
    erf,
    erfc,
    exp,
    expm1,
    log,
    log1p,
    loggamma,
    mp,
    mpf,
    pi,
    rgamma,
    sin,
    sinh,
    sqrt,
)

Function = Callable[[mpf], mpf]

mp.prec = 256


def rounded(number: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +number


def literal(number: mpf, precision: int) -> str:
    digits, exponent = float(rounded(number, precision)).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' if precision == 24 else ''}"


def define(name: str, items: list[str]) -> None:
    lines = textwrap.wrap(f"#define {name} {', '.join(items)}", 98, subsequent_indent="  ")
    print(" \\\n".join(lines))


def interpolate(function: Function, low: mpf, high: mpf, tolerance: mpf) -> list[mpf]:
    """The coefficients, from the highest power down."""
    points = [low + (high - low) * (step + mpf(1) / 3) / 64 for step in range(64)]
    samples = [(x, function(x)) for x in points]
    # The ends move a little, so that no node is 0, where most of the functions are limits.
    for count in range(2, 40):
        coefficients = mp.chebyfit(function, [low, high * (1 + mpf(2) ** -20)], count)
        if all(abs(mp.polyval(coefficients, x) - y) < tolerance for x, y in samples):
            return list(coefficients)
    raise ValueError("no polynomial is close enough")


def of_root(function: Function) -> Function:
    return lambda square: function(sqrt(square))


def scaled_erfc(t: mpf) -> mpf:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * exp(x * x) * erfc(x)


def stirling(inverse: mpf) -> mpf:
    x = 1 / inverse
    return x * (loggamma(x) - (x - 0.5) * log(x) + x - log(2 * pi) / 2)


def polynomials(precision: int) -> list[tuple[str, Function, mpf, mpf, float]]:
    """Name, function, interval, and absolute tolerance in units of 2^-precision."""
    erfc_limit = mpf(11 if precision == 24 else 28)
    eighth_turn = (pi / 4 + 0.001) ** 2
    return [
        ("EXP", lambda r: (expm1(r) - r) / r**2, -0.35, 0.35, 1),
        ("LOG", lambda f: (log1p(f) - f + f * f / 2) / f**3, -0.293, 0.415, 1),
        (
            "ATANH",
            of_root(lambda s: (log((1 + s) / (1 - s)) - 2 * s - 2 * s**3 / 3) / s**5),
            0,
            0.0295,
            2,
        ),
        ("SIN", of_root(lambda x: (sin(x) - x) / x**3), 0, eighth_turn, 0.4),
        ("COS", of_root(lambda x: (cos(x) - 1) / x**2), 0, eighth_turn, 0.4),
        ("ASIN", of_root(lambda x: (asin(x) - x) / x**3), 0, 0.25, 0.5),
        ("ATAN", of_root(lambda x: (atan(x) - x) / x**3), 0, 0.25, 0.5),
        ("SINH", of_root(lambda x: (sinh(x) - x) / x**3), 0, 1, 0.5),
        ("CBRT", cbrt, 1, 2, 2 ** (precision - (14 if precision == 24 else 19))),
        ("ERF", of_root(lambda x: erf(x) / x - 1), 0, 1, 0.5),
        ("ERFC", scaled_erfc, mpf(-5) / 7, (erfc_limit - 3) / (erfc_limit + 3), 1),
        ("GAMMA", lambda r: (rgamma(1 + r) - 1) / r, -0.5, 0.5, 0.5),
        ("STIRLING", of_root(stirling), 0, mpf(1) / 36, 1),
    ]


def constants(precision: int) -> list[tuple[str, mpf, list[int]]]:
    """Name, value, and the widths of the pieces that add up to it."""
    exponent_bits, turn_bits = (9, 10) if precision == 24 else (12, 22)
    whole, pair = [precision], [precision] * 2
    return [
        ("LN_2", log(2), whole),
        ("LN_10", log(10), whole),
        ("LOG2_E", 1 / log(2), whole),
        ("LOG2_10", log(10, 2), whole),
        ("INVERSE_PI", 1 / pi, whole),
        ("CBRT_2", cbrt(2), whole),
        ("CBRT_4", cbrt(4), whole),
        ("SQRT_2", sqrt(2), whole),
        ("PI_PIECES", +pi, pair),
        ("TWO_THIRDS_PIECES", mpf(2) / 3, pair),
        ("LOG2_E_PIECES", 1 / log(2), pair),
        ("LOG10_E_PIECES", 1 / log(10), pair),
        ("LN_SQRT_2_PI_PIECES", log(2 * pi) / 2, pair),
        # The product of a short piece and an exponent, or a count of turns, is exact.
        ("LN_2_SHORT_PIECES", log(2), [precision - exponent_bits, precision]),
        ("LOG10_2_SHORT_PIECES", log(2, 10), [precision - exponent_bits, precision]),
        ("QUARTER_PI_SHORT_PIECES", pi / 4, [precision - 2, precision]),
        ("HALF_PI_SHORT_PIECES", pi / 2, [precision - turn_bits] * 3 + whole),
    ]


def pieces(number: mpf, widths: list[int]) -> Iterator[mpf]:
    for width in widths:
        piece = rounded(number, width)
        number -= piece
        yield piece


def two_over_pi_words(count: int) -> list[str]:
    """The first word is the integer part."""
    with mp.workprec(32 * count + 64):
        return [f"0x{int(2 / pi * 2 ** (32 * at)) % 2**32:08X}" for at in range(count)]


print("// Generated by coefficients.py. Do not edit.")
for precision, directive, word_count in [(24, "#if WIDTH == 32", 11), (53, "#else", 38)]:
    print(f"\n{directive}")
    for name, number, widths in constants(precision):
        define(name, [literal(piece, precision) for piece in pieces(number, widths)])
    define("TWO_OVER_PI_WORDS", two_over_pi_words(word_count))
    for name, function, low, high, units in polynomials(precision):
        terms = interpolate(function, mpf(low), mpf(high), units * mpf(2) ** -precision)
        define(f"{name}_TERMS", [literal(term, precision) for term in terms])
print("#endif")
