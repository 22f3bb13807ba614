import pytest

from tests.support.world import story


@pytest.fixture
def two_landed(world):
    """A and B have landed, and C, which needs them, has not begun."""
    world.project("A", story("B", "A"), story("C", "B")).start("-n", "2", code=3)
    return world
