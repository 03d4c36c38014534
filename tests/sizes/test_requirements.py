"""Learning from conditions, and putting them before a person."""

import pytest

from shapewright import sizes
from shapewright.sizes import MAX_AXIS, symbol


def named(name):
    return symbol(name, 0 if name in ("n", "m", "u") else 1)


def truth(text, **special):
    return sizes.parse_condition(text, lambda name: special.get(name) or named(name))


def by_name(unknown):
    return unknown.name


h, w, n, m, u = map(named, "hwnmu")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(h + 1) // 2 - 3 >= 0", symbol("h", 5)),
        ("min(h, 512) == h", symbol("h", 1, 512)),
        ("h == 1 or h <= 512", symbol("h", 1, 512)),
        ("(h - 2) // 2 == 5", symbol("h", 12, 13)),
        ("2 * (h // 2) == h", symbol("h", 1, step=2)),
        ("h == 4 or h == 12", symbol("h", 4, 12, 4)),
        ("h % 16000 == 0", symbol("h", 1, step=16000)),
        ("h * h == 49", 7),
        ("3 * h == 12", 4),
        ("h != 5", h),
        ("h % 4 == 1", h),
    ],
)
def test_solve_narrows(text, expected):
    assert sizes.solve(truth(text), by_name).get(h, h) == expected


def test_solve_enlarges_a_step():
    even = symbol("h", 1, step=2)
    learnt = sizes.solve(truth("2 * (h // 4) == h // 2", h=even), by_name)
    assert learnt == {even: symbol("h", 1, step=4)}


def test_solve_replaces_the_symbol_with_the_greatest_key():
    assert sizes.solve(truth("u == n + m"), by_name) == {u: n + m}
    assert sizes.solve(truth("2 * u == n"), by_name) == {u: n // 2}
    assert sizes.solve(truth("u // 2 == n"), by_name) == {}
    assert sizes.solve(truth("u == n"), lambda s: None if s is u else 0) == {n: u}
    assert sizes.solve(truth("u == n"), lambda s: 0) == {}
    assert sizes.solve(truth("u >= 3"), lambda s: None) == {}
    assert sizes.solve(truth("n + m == 0"), by_name) == {n: 0, m: 0}


def test_solve_passes_bounds_on():
    narrower = symbol("n", 3)
    assert sizes.solve(truth("u == n - 3"), by_name) == {u: narrower - 3, n: narrower}


def test_fits_keeps_what_a_replaced_symbol_said():
    assert sizes.fits(n - m, symbol("u", 0, 9)) is truth("0 <= n - m <= 9")
    assert sizes.fits(n + m, symbol("u", step=2)) is truth("(n + m) % 2 == 0")


def test_narrow():
    assert sizes.narrow(symbol("h", step=4), 5, 100, 6) is symbol("h", 12, 96, 12)
    assert sizes.narrow(h, 3, 5, 4) == 4
    assert sizes.narrow(h, 5, 7, 4) is None


@pytest.mark.parametrize(
    ("narrower", "expected"),
    [
        (h, []),
        (7, ["h == 7"]),
        (symbol("h", 1, step=16), ["h % 16 == 0"]),
        (symbol("h", 32, 512, 16), ["h >= 32", "h <= 512", "h % 16 == 0"]),
    ],
)
def test_describe(narrower, expected):
    assert list(map(str, sizes.describe(narrower, h))) == expected


UNET = [f"2 * (h // {2 * d}) == h // {d}" for d in (8, 4, 2, 1)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (UNET, ["h % 16 == 0"]),
        ([*UNET, "h >= 16", "h >= 2"], ["h % 16 == 0"]),
        ([*UNET, "h >= 17"], ["h >= 32", "h % 16 == 0"]),
        (["(h + 1) // 2 != 2 * ((h + 3) // 4) - 1 or h % 2 == 0"], ["h % 4 != 1"]),
        (["(h + 3) // 4 % 2 == 0"], ["h % 8 == 0 or h % 8 >= 5"]),
        (["((h - 10) // 5 - 2) // 2 >= 38", "h >= 10"], ["h >= 400"]),
        (["(h // 2) // 2 == 7"], ["h >= 28", "h <= 31"]),
        (["h // 4 == 0 or h % 4 == 0"], ["h <= 3 or h % 4 == 0"]),
        (["16 % h == 0", "h <= 20"], ["h <= 2 or h == 4 or h == 8 or h == 16"]),
        (["h != 7", "h <= 512", "h <= 1024"], ["h <= 512", "h != 7"]),
        (["h + n <= 512", "h <= 512", "h + n <= 1024"], ["h + n <= 512"]),
        (["h == w", "h == 1 or w == 1 or h == w"], ["h == w"]),
        (["n == m", "m == u", "n == u"], ["m == n", "m == u"]),
        (["h >= 5", "h <= 4"], ["h >= 5", "h <= 4"]),
    ],
)
def test_simplest(texts, expected):
    short = sizes.simplest([(truth(text), text) for text in texts])
    assert [str(condition) for condition, _ in short] == expected


def test_simplest_names_the_condition_that_imposes_each():
    texts = ["h >= 3", "h % 2 == 0", "h // 2 >= 50", "h % 8 == 0", "h % 4 == 0"]
    short = sizes.simplest([(truth(text), text) for text in texts])
    assert {str(c): tag for c, tag in short} == {
        "h >= 104": "h // 2 >= 50",
        "h % 8 == 0": "h % 8 == 0",
    }


def test_simplest_joins_symbols_of_one_name():
    even = symbol("h", 1, step=2)
    short = sizes.simplest([(truth("h % 2 == 0"), "a"), (truth("h // 2 % 2 == 0", h=even), "b")])
    assert short == [(truth("h % 4 == 0"), "a")]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([], True),
        (["h % 16 == 0", "h % 6 == 4"], True),
        (["h % 16 == 0", "h % 6 == 3"], False),
        (["h == 2 * w", "w >= 5000"], True),
        (["h == 2 * w", "h % 2 == 1"], False),
        (["h + w <= 10", "h >= 6", "w >= 5"], False),
        (["h * h == 2 * w * w"], None),
    ],
)
def test_satisfiable(texts, expected):
    assert sizes.satisfiable([truth(text) for text in texts]) is expected


@pytest.mark.parametrize(
    ("texts", "start", "below", "above"),
    [
        (["h % 16 == 0", "w % 8 == 0"], (250, 250), (240, 248), (256, 256)),
        (["h >= 400"], (250, 3), None, (400, 3)),
        (["h <= 512"], (MAX_AXIS, 3), (512, 3), None),
        (["h == 2 * w"], (2500, 2500), (2500, 1250), (5000, 2500)),
        (["h * w % 7 == 0"], (10, 12), (7, 12), (10, 14)),
    ],
)
def test_nearest(texts, start, below, above):
    found = sizes.nearest([truth(text) for text in texts], dict(zip("hw", start, strict=True)))
    assert [values and (values["h"], values["w"]) for values in found] == [below, above]


def test_two_opposed_bounds_are_one_equation():
    a, b = sizes.symbol("a"), sizes.symbol("b")
    assert sizes.simplest([(a <= b, "first"), (a >= b, "second")]) == [
        (sizes.equal(a, b), "second")
    ]
