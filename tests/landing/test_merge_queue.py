import pytest

from ralph.git.patch import Patch
from ralph.landing.merge_queue import Entry, MergeQueue


@pytest.fixture
def queue():
    return MergeQueue()


def behind(ahead):
    return Entry(Patch(commit="c", tree="t", base="b"), ahead)


def joined(queue, number):
    entries = []
    for _ in range(number):
        entries.append(behind(queue.last))
        queue.join(entries[-1])
    return entries


def test_an_entry_waits_until_the_one_ahead_has_landed(queue):
    first, second, third = joined(queue, 3)
    queue.land(first)
    assert [second.must_wait, third.must_wait] == [False, True]


def test_a_failure_makes_all_behind_it_stale_and_none_ahead(queue):
    entries = joined(queue, 4)
    queue.drop(entries[1])

    assert [entry.is_stale for entry in entries] == [False, False, True, True]
    assert queue.last is entries[0]


def test_an_entry_whose_predecessor_failed_while_it_was_built_stays_out(queue):
    (first,) = joined(queue, 1)
    late = behind(first)
    queue.drop(first)
    queue.join(late)

    assert late.is_stale
    assert queue.last is None


def test_leaving_after_a_landing_disturbs_nobody(queue):
    first, second = joined(queue, 2)
    queue.land(first)
    queue.drop(first)
    assert not second.is_stale
