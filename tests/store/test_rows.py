"""The quick ways to write a cell give the text that `format` gives."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from lrsplice.store.discovery import TEXT, WHOLE, Table

NUMBERS = st.floats() | st.integers(-3, 10**10).map(float) | st.floats(0, 1).map(np.float64) | st.integers(0, 99)


@given(NUMBERS, st.sampled_from([".0f", ".2f", ".3f", ".3g", ".12f", "g", ""]))
def test_numbers(number, form):
    table, text = Table("t.tsv", {"x": form}, per_sample=form), format(number, form)
    assert (
        table.line({"x": number}, [number])
        == f"{text}\t{text}\n"
        == table.lines([(number,)] * 2).replace("\n", "\t", 1)
    )


def test_text_is_kept_from_spreadsheets_and_gaps_are_marked():
    table = Table("t.tsv", {"name": TEXT, "strand": TEXT, "reads": WHOLE})
    assert table.lines([("=1+1", "-", -2), ("", "+", None)]) == "'=1+1\t-\t-2\nNA\t+\tNA\n"
    with pytest.raises(ValueError, match="2 cells"):
        table.lines([("a", "+")])
