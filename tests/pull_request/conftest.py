import pytest

from tests.support.github import serving


@pytest.fixture
def github(world):
    with serving(world) as github:
        yield github
