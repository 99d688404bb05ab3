import numpy as np
import pytest

from redshank_core.record_arrays import convert_records


def test_fields_are_matched_by_name_however_they_have_moved_or_grown():
    old = np.dtype(
        [("gone", "u1"), ("n", "u2"), ("name", "S2"), ("ring", "i4", 2), ("inner", [("a", "f4")], 2)]
    )
    inner = [("b", "u1"), ("a", "f8")]
    new = np.dtype(
        [("inner", inner, 3), ("seen", "i8"), ("ring", "i4", 3), ("name", "S9"), ("n", "i8")], align=True
    )
    saved = np.array([(9, 65_535, b"ab", [1, 2], [(0.5,), (1.5,)])], old)
    (row,) = converted = convert_records(saved, new, {"seen": -1})
    assert converted.dtype == new
    assert (row["n"], row["name"], row["seen"], row["ring"].tolist()) == (65_535, b"ab", -1, [1, 2, 0])
    assert row["inner"].tolist() == [(0, 0.5), (0, 1.5), (0, 0)]
    assert convert_records(saved[:0], new).shape == (0,)


@pytest.mark.parametrize("field", [("x", "i4", 2), ("x", "i8", 1), ("x", "i8"), ("x", "S4", 2)])
def test_a_change_that_could_lose_values_is_refused(field):
    with pytest.raises(TypeError):
        convert_records(np.ones(1, [("x", "i8", 2)]), np.dtype([field]))
