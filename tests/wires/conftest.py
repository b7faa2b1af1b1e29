import pytest

from fairgate_cli.serving import served_in_thread
from harness.chats import CANDIDATES, LIMITED, WATCHED
from harness.protocols import ROUTES, Model


@pytest.fixture(scope="session")
def _model():
    model = Model()
    with served_in_thread(model.app) as url:
        model.url = f"{url}/v1"
        yield model


@pytest.fixture
def model(_model):
    _model.reset()
    return _model


@pytest.fixture(params=ROUTES)
def route(request):
    return request.param


@pytest.fixture
def start_board(start_gateway, model):
    """A job board whose deployment `jobs` has a limit, and `watched` none."""

    def start(**settings):
        gateway = start_gateway(**{"backbone_url": model.url, "backbone_model": "theirs"} | settings)
        gateway.sdk.put_items("default", CANDIDATES)
        gateway.sdk.configure("jobs", **LIMITED)
        gateway.sdk.configure("watched", **WATCHED)
        gateway.ask = lambda route, body, to="jobs", **more: gateway.http.post(f"/d/{to}/v1{route}", json=body, **more)
        return gateway

    return start


@pytest.fixture
def board(start_board):
    return start_board()
