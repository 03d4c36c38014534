"""The rewrites that real networks depend on give exactly these forms."""

import math

import pytest

from shapewright import sizes
from shapewright.sizes import parse_condition, parse_size, symbol

NAMES = {
    **{name: symbol(name, 1) for name in ("batch", "seq", "h", "w", "k")},
    **{name: symbol(name) for name in ("past", "n", "m")},
    "x": symbol("x", 8),
    "y": symbol("y", 8),
    "tiled": symbol("tiled", 1, step=16),
    "i": symbol("i", -(2**31)),
    "flag": symbol("flag", 0, 1),
    "trip": symbol("trip", 0, math.inf),
}
h, w, n, m, trip = (NAMES[name] for name in ("h", "w", "n", "m", "trip"))


def size(text):
    return parse_size(text, NAMES.__getitem__)


def truth(text):
    return parse_condition(text, NAMES.__getitem__)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("seq + past", "past + seq"),
        ("5 - n", "5 - n"),
        ("(((h + 1) // 2 + 1) // 2 + 1) // 2", "(h + 7) // 8"),
        ("((h + 6 - 7) // 2 + 1 + 2 - 3) // 2 + 1", "(h + 3) // 4"),
        ("-(-h // 2)", "(h + 1) // 2"),
        ("h - h // 2", "(h + 1) // 2"),
        ("h - (h + 1) // 2", "h // 2"),
        ("(h // 4 + h // 4 % 2) // 2", "(h + 4) // 8"),
        ("(4 * h + 6) // 2", "2 * h + 3"),
        ("(4 * h + 6) // 8", "(h + 1) // 2"),
        ("(max(h - 9, 0) // 2 + 3) // 2", "max((h - 3) // 4, 1)"),
        ("h - 4 * (h // 4)", "h % 4"),
        ("(h + (7 - h % 7) % 7) % 7", "0"),
        ("h + (7 - h % 7) % 7", "7 * ((h + 6) // 7)"),
        ("7 * ((h + (7 - h % 7) % 7) // 7) - (h + (7 - h % 7) % 7)", "0"),
        ("h // 2 + (h + 1) // 2 - h", "0"),
        ("h % 8 % 4", "h % 4"),
        ("h % w", "h % w"),
        ("h % w // w", "0"),
        ("2 * (tiled // 2)", "tiled"),
        ("tiled % 8", "0"),
        ("(tiled + 3) // 4", "tiled // 4"),
        ("tiled // 32", "tiled // 32"),
        ("batch * seq * 768 // (seq * 64)", "12 * batch"),
        ("batch * (past + seq) * 64 // (past + seq)", "64 * batch"),
        ("batch * (past + seq) // (k * (past + seq))", "batch // k"),
        ("batch * (x // 4 - 1) * (y // 4 - 1) * 8 // ((x // 4 - 1) * (y // 4 - 1))", "8 * batch"),
        ("(h + 1) * (w + 2) * 3", "3 * (h + 1) * (w + 2)"),
        ("min(seq, past + seq)", "seq"),
        ("min(min(n, 5) + 1, 3)", "min(n + 1, 3)"),
        ("min(n, max(n, m))", "n"),
        ("max(max(n, m), max(m, h))", "max(h, m, n)"),
        ("max(0, min(n, 4) - min(n, 1))", "min(n, 4) - min(n, 1)"),
        ("max(0, n - 3) - n + min(n, 3)", "0"),
        ("max(0, max(n - 1, 0) - min(n, 1))", "max(n - 2, 0)"),
        ("h if h % 7 == 0 else h + 7 - h % 7", "7 * ((h + 6) // 7)"),
        ("h if n > m else h", "h"),
        ("0 if n == 0 else n", "n"),
        ("0 if n * m == 0 else n * m", "m * n"),
        ("m * h if n == m else n * h", "h * n"),
        ("n if n >= m else m", "max(m, n)"),
        ("1 if n <= 0 else n", "max(n, 1)"),
        ("4 if n == 0 else 4 * n // n", "4"),
        ("1 if flag == 1 else 0", "flag"),
        ("i + n if i < 0 else i", "i if i >= 0 else i + n"),
        ("(1 if n > 5 else 2) if n > 9 else 7", "1 if n >= 10 else 7"),
    ],
)
def test_size(written, expected):
    assert sizes.to_text(size(written)) == expected
    assert size(expected) == size(written)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("min(n, 5) <= n", "True"),
        ("max(n, m) >= n", "True"),
        ("n - n // 2 >= 0", "True"),
        ("n - min(n, 3) >= 0", "True"),
        ("(h + 1) // 2 <= h", "True"),
        ("0 <= n % w < w", "True"),
        ("n // w <= n", "True"),
        ("(x // 4 - 1) * (y // 4 - 1) >= 1", "True"),
        ("h * h >= h", "True"),
        ("2 * n == 7", "False"),
        ("n > 3 and n < 2", "False"),
        ("n >= 3 and n <= 4 and n != 4", "n == 3"),
        ("batch * k == batch * 4", "k == 4"),
        ("(past + seq) * k == (past + seq) * 4", "k == 4"),
        ("n * k == n * 4", "k == 4 or n == 0"),
        ("batch * k >= batch * 4", "k >= 4"),
        ("2 * (h // 2) == h", "h % 2 == 0"),
        ("(h + 1) // 2 - 3 >= 0", "h >= 5"),
        ("min(seq, 512) == seq", "seq <= 512"),
        ("seq == 1 or seq <= 512", "seq <= 512"),
        ("min(past + seq, 1024) - min(past, 1024) == seq", "past + seq <= 1024"),
        ("tiled > 32", "tiled >= 48"),
        ("(3 if n > m else 4) == 3", "m < n"),
        ("n != 0 and m // n == 3", "n >= 1 and m // n == 3"),
    ],
)
def test_condition(written, expected):
    assert sizes.to_text(truth(written)) == expected
    assert truth(expected) is truth(written)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("h - 2 * (h // 2)", (0, 1)),
        ("(h + 3) // 4 % 7", (0, 6)),
        ("i if i >= 0 else -i", (0, 2**31)),
        ("5 - trip", (-math.inf, 5)),
    ],
)
def test_bounds(written, expected):
    assert sizes.bounds(size(written)) == expected


def test_parity_reads_plainly():
    assert str(size("2 * ((h + 1) // 2) - h")) == "h % 2"
    assert str(truth("2 * ((h + 1) // 2) == h")) == "h % 2 == 0"


def test_a_pattern_that_fails_at_one_value_is_not_taken():
    dented = size("max(n - 2, 0) - (1 if n == 1000 else 0) + min(n, 1)")
    assert sizes.maximum(dented, 0).evaluate({"n": 1000}) == 998


def test_an_arm_that_may_divide_by_zero_stays_lazy():
    assert size("h if n == 0 else h * m // (m + n)").evaluate({"h": 3, "m": 0, "n": 0}) == 3
    assert size("m // n if n > h else 7").substitute({"n": 0}) == 7
    assert size("m // n if m > h else 7").substitute({"n": 0}) == 7
    with pytest.raises(ZeroDivisionError):
        size("m // n").substitute({"n": 0})


def test_broadcast_is_a_semilattice():
    both = sizes.broadcast(n, m)
    assert both is sizes.broadcast(m, n) is sizes.broadcast(both, n)
    assert sizes.broadcast(both, h) is sizes.broadcast(n, sizes.broadcast(m, h))
    assert sizes.broadcastable(both, n) is True


def test_broadcast_is_max_only_without_empty_axes():
    assert str(sizes.broadcast(h, w)) == "max(h, w)"
    assert sizes.equal(sizes.broadcast(h, w), sizes.maximum(h, w)) is True
    assert sizes.broadcast(n, m).evaluate({"n": 0, "m": 1}) == 0


def test_a_side_that_cannot_be_one_is_the_broadcast():
    assert sizes.broadcast(n, 5) == 5
    assert sizes.broadcast(n, 2 * h) is 2 * h
    assert str(sizes.broadcastable(h, 5)) == "h == 1 or h == 5"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("trip < n and trip < m", "min(m, n)"),
        ("trip < max(n, m)", "max(m, n)"),
        ("trip < i", "max(i, 0)"),
        ("2 * trip + 3 < n", "max(n // 2 - 1, 0)"),
        ("n - 1 - trip >= 0", "n"),
        ("trip != n", "n"),
        ("trip < h and n > m", "h if m < n else 0"),
        ("trip != i", None),
        ("2 * trip != n", None),
        ("trip > n", None),
        ("trip < n and trip < m // n", None),
        ("trip < n or m > 3", None),
        ("trip * trip < n", None),
    ],
)
def test_threshold(written, expected):
    assert sizes.threshold(truth(written), trip) == (expected and size(expected))


def test_linear():
    assert sizes.linear(size("3 * h * w + h + n"), h) == (3 * w + 1, n)
    assert sizes.linear(size("2 * tiled + 1"), NAMES["tiled"]) == (2, 1)
    assert sizes.linear(size("tiled // 2"), NAMES["tiled"]) is None
    assert sizes.linear(size("h + h // 2"), h) is None
