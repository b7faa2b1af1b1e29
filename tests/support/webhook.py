"""A webhook's receiver, which checks signatures by the Standard Webhooks specification."""

import asyncio
import base64
import hashlib
import hmac
import json
import time

from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

_KEY = bytes(range(32))
SECRET = f"whsec_{base64.b64encode(_KEY).decode()}"


class Receiver:
    """It answers with each of `statuses` in turn, and then with 204. For None, it waits until the caller is gone."""

    def __init__(self):
        self.statuses, self.received = [], []
        self.app = Starlette(routes=[Route("/secret-path", self._receive, methods=["POST"])])

    async def _receive(self, request):
        body, (id, at) = await request.body(), (request.headers[f"webhook-{name}"] for name in ("id", "timestamp"))
        signature = base64.b64encode(hmac.digest(_KEY, f"{id}.{at}.".encode() + body, hashlib.sha256)).decode()
        is_signed = request.headers["webhook-signature"] == f"v1,{signature}" and abs(int(at) - time.time()) < 5
        self.received.append({"id": id, "is_signed": is_signed, "body": json.loads(body)})
        status = self.statuses.pop(0) if self.statuses else 204
        while status is None and not await request.is_disconnected():
            await asyncio.sleep(0.05)
        return Response(status_code=status or 500, headers={"Location": "/secret-path"})
