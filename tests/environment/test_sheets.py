from pathlib import Path

import numpy as np
import pytest

from eva_gym.basics.sheets import Sheet


def numbers(*cells):
    return Sheet(Path("a.csv"), list(range(2, 2 + len(cells))), {"x": list(cells)}).numbers("x")


def test_a_column_has_either_decimal_mark_and_blanks():
    np.testing.assert_equal(numbers("1,5", ".", "−2", "1,5", "NA"), [1.5, np.nan, -2, 1.5, np.nan])
    np.testing.assert_equal(numbers("1.234", "-nan", "2.345"), [1.234, np.nan, 2.345])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "7", "−1.234"], "line 4: .*thousands"),
        (["1.5", "1.5", "2,5", "2,5"], "line 4: .*thousands"),
        (["1", "1", "inf", "left"], "line 4: x is 'inf'"),
    ],
)
def test_a_refusal_names_the_first_line_with_the_fault(cells, message):
    with pytest.raises(ValueError, match=message):
        numbers(*cells)
