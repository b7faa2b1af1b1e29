import pytest

from tests.support.gateway import example


@pytest.fixture
def gateway(production, start_gateway):
    return calibrated(start_gateway(**production))


def calibrated(gateway):
    gateway.stock().calibrate(alpha=0.5)
    assert gateway.sdk.recommend(**example()).fairness.reason is None
    gateway.settle()
    return gateway
