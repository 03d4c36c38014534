"""Copies of a layered mapping behave as copies of a dict."""

import random

from shapewright.solver.layered import Layered


def test_every_copy_keeps_its_own_edits():
    chance = random.Random(0)
    versions = [({i: i for i in range(20)},) * 2]
    for step in range(600):
        original, plain = chance.choice(versions[-5:])
        copy, plain = Layered(original), dict(plain)
        for key in chance.sample(range(200), chance.randrange(4)):
            if key in plain and chance.random() < 0.3:
                del copy[key], plain[key]
            else:
                copy[key] = plain[key] = step
        versions.append((copy, plain))
    for copy, plain in versions:
        assert sorted(copy.items()) == sorted(plain.items())
        assert len(copy) == len(plain)


def test_keys_come_in_the_order_of_their_first_insertion():
    layered = {"b": 0}
    for key in "zabyza":
        layered = Layered(layered)
        layered[key] = 1
    assert list(layered) == ["b", "z", "a", "y"]
