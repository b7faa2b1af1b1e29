import pytest

from fairgate_cli.serving import served_in_thread
from tests.support.webhook import SECRET, Receiver


@pytest.fixture
def webhook():
    receiver = Receiver()
    with served_in_thread(receiver.app) as url:
        receiver.settings = {"webhook_url": f"{url}/secret-path", "webhook_secret": SECRET}
        yield receiver
