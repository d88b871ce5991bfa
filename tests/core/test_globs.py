import fnmatch
import random

from yoker.tools.finder import glob_matcher


def test_a_name_matches_as_it_does_for_fnmatch():
    rng = random.Random(1)
    for _ in range(3000):
        glob = "".join(rng.choices("ab.*?", k=rng.randint(1, 6)))
        name = "".join(rng.choices("ab.", k=rng.randint(1, 7)))
        assert bool(glob_matcher(glob).fullmatch(name)) == fnmatch.fnmatch(name, glob), glob


def test_many_stars_against_the_longest_names_end():
    matcher = glob_matcher("*a*a*a*a*b")
    assert not any(matcher.fullmatch("a" * length) for length in range(200, 256))
