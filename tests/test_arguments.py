"""Numbers as users type them on the command line."""

from argparse import ArgumentTypeError

import pytest

from skill_nodes.cli.arguments import whole_number


@pytest.mark.parametrize("text", ["2500000", "2_500_000", "2.5e6", "25E5"])
def test_a_count_may_be_written_in_any_usual_way(text):
    assert whole_number(0)(text) == 2_500_000


def test_a_large_seed_is_not_rounded():
    assert whole_number(0, 2**62)(str(2**62 - 1)) == 2**62 - 1


@pytest.mark.parametrize("text", ["", "-1", "1.5", "1e-3", "1e999999999", "nan", "inf", "ten"])
def test_anything_else_is_refused(text):
    with pytest.raises(ArgumentTypeError, match="expected a whole number from 0 to"):
        whole_number(0)(text)
