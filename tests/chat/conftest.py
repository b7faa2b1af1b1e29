import openai
import pytest

from harness.chats import LIMITED, WATCHED


@pytest.fixture
def watched(start_gateway):
    gateway = start_gateway()
    gateway.sdk.configure(**WATCHED)
    return gateway


@pytest.fixture
def limited(watched):
    watched.sdk.configure(**LIMITED)
    return watched


@pytest.fixture
def client(watched):
    with openai.OpenAI(base_url=f"{watched.url}/v1", api_key="any", max_retries=0) as client:
        yield client
