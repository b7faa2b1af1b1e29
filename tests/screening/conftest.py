import pytest

from tests.commands.conftest import fairgate  # noqa: F401
from tests.screening.agency import LIMITED, screener


@pytest.fixture
def guarded(start_gateway, stub):
    gateway = start_gateway()
    gateway.sdk.configure(**LIMITED)
    stub.script = screener(against_women=200)
    return gateway
