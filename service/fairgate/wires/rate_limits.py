"""What a server's refusal says about its rate limit: how long to wait, and whether waiting helps."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import isfinite
from time import time

from fairgate.wires.base import objects_in
from fairgate.wires.errors import error_in

_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)s")


def named_wait(headers: Mapping[str, str], body: bytes) -> float:
    """Return the seconds that a refusal asks to wait, or 0 if it names no wait.

    Example:
        >>> named_wait({"retry-after-ms": "1500", "retry-after": "2"}, b"")
        1.5
        >>> named_wait({}, b'[{"error": {"details": [{"retryDelay": "34s"}]}}]')
        34.0
    """
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            wait = float(headers.get(name, ""))
            if isfinite(wait):
                return max(wait / per_second, 0)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time(), 0)
    # Gemini names it only in the body.
    for detail in objects_in(error_in(body).get("details")):
        if duration := _DURATION.fullmatch(str(detail.get("retryDelay"))):
            return float(duration[1])
    return 0


def is_out_of_quota(body: bytes) -> bool:
    """Return whether a 429 says that the account has no credit left.

    Example:
        >>> is_out_of_quota(b'{"error": {"code": "insufficient_quota"}}')
        True
    """
    error = error_in(body)
    return "insufficient_quota" in (error.get("code"), error.get("type"))


def is_too_large_for_the_limit(body: bytes) -> bool:
    """Return whether a 429 says that this one request has more tokens than a whole minute allows."""
    return str(error_in(body).get("message")).startswith("Request too large")
