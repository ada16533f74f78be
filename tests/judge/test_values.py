"""Arrays cross between the judge and the worker whole."""

import numpy as np
import pytest

from flightspec.conformance.core.candidates import values
from flightspec.conformance.core.candidates.worker import messages

GRID = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    "array",
    [GRID, GRID.T, GRID[:, ::2], GRID[:0], np.array(7), GRID > 2, GRID.astype(">f4")],
    ids=["plain", "transposed", "strided", "empty", "0-d", "bool", "big-endian"],
)
def test_each_way(array):
    received = values.decode(messages.encode(array))
    sent = messages.decode(values.encode(values.packed(array)))
    for copy in (received, sent):
        assert (copy.dtype, copy.shape, copy.tolist()) == (array.dtype, array.shape, array.tolist())
    assert sent.flags.writeable


@pytest.mark.parametrize("parts", ['"AAAAAAAAAAA=", "O", 1', '"AAAA", "<f8", 99', '"AAAA"'])
def test_a_packed_array_that_is_not_numbers_or_not_all_there_is_refused(parts):
    with pytest.raises((TypeError, ValueError)):
        values.decode(f'{{"$packed": [{parts}]}}')
