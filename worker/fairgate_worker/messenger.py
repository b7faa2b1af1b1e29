"""Delivering messages to the webhook, signed as the Standard Webhooks specification says."""

import asyncio
import logging
import random
from datetime import UTC, datetime
from http import HTTPStatus
from math import inf

import httpx
from standardwebhooks import Webhook

from fairgate.server.store import messages
from fairgate.server.store.database import Database

log = logging.getLogger(__name__)
_DEADLINE_S = 15
_LEASE_S = 20
_FIRST_WAIT_S = 2
_LONGEST_WAIT_S = 3600


class Messenger:
    def __init__(self, database: Database, url: str, secret: str) -> None:
        self._database = database
        self._url = url
        self._signer = Webhook(secret)

    async def step(self) -> bool:
        if (message := await self._database.write(messages.claim, _LEASE_S)) is None:
            return False
        asked_wait = ""
        is_gone = False
        try:
            response = await self._post(message)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            # Not its text, which may hold the address. For Slack, that is a secret.
            failure = f"the webhook gave no answer ({type(error).__name__})"
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                failure = "the webhook's certificate was refused: to trust your own authority, set SSL_CERT_FILE"
        else:
            if response.is_success:
                await self._database.write(messages.delivered, message.id)
                return True
            asked_wait = response.headers.get("Retry-After", "")
            is_gone = response.status_code == HTTPStatus.GONE
            failure = f"the webhook answered {response.status_code}" + ", and is not asked again" * is_gone
        backoff_s = _FIRST_WAIT_S * 2 ** min(message.attempts - 1, 20) * random.uniform(1, 1.5)
        wait_s = min(max(backoff_s, float(asked_wait) if asked_wait.isdecimal() else 0), _LONGEST_WAIT_S)
        log.warning("a message is not yet delivered", extra={"fields": {"message": message.id, "error": failure}})
        await self._database.write(messages.postpone, message.id, inf if is_gone else wait_s, failure)
        return True

    async def _post(self, message: messages.Message) -> httpx.Response:
        """Its body is never read."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message.id, now, message.body),
        }
        async with (
            asyncio.timeout(_DEADLINE_S),
            httpx.AsyncClient(timeout=None) as client,
            client.stream("POST", self._url, content=message.body, headers=headers) as response,
        ):
            return response
