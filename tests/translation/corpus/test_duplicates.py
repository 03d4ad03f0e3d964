from hypothesis import given
from hypothesis import strategies as st

from taiyaku.data.corpus import Pair
from taiyaku.translation.corpus.repeats import SeenHashes, hash_row

HASHES = st.sampled_from([0, 1, 2**60, 2**63, 2**64 - 2, 2**64 - 1]) | st.integers(0, 2**64 - 1)


@given(st.lists(st.lists(HASHES)))
def test_seen_hashes_agree_with_a_set(batches):
    seen = SeenHashes()
    stream = [value for batch in batches for value in batch]
    flags = [flag for batch in batches for flag in seen.add(batch)]
    assert flags == [value not in stream[:place] for place, value in enumerate(stream)]


def test_moving_the_boundary_or_the_direction_makes_another_pair():
    pairs = [Pair("a\t", "b"), Pair("a", "\tb"), Pair("a", "\tb", direction="en-ja")]
    assert len(set(map(hash_row, pairs))) == 3
