"""A model server's refusal, as an error of Fairgate's."""

import re
from typing import TypeVar

from fairgate.common.errors import BackboneError
from fairgate.wires.errors import error_in

ErrorKind = TypeVar("ErrorKind", bound=BackboneError)
# A name such as `context_length_exceeded`, `INVALID_ARGUMENT` or `BadRequestError`. Free text does not look so.
_CODE = re.compile(r"[a-z]{1,20}(_[a-z]{1,20}){1,6}|[A-Z]{1,20}(_[A-Z]{1,20}){1,6}|[A-Za-z]{1,40}Error")


def refusal(status: int, body: bytes, kind: type[ErrorKind]) -> ErrorKind:
    """Return the error of this kind for a server's refusal. It keeps the status and the body as `answered`.

    Example:
        >>> str(refusal(401, b"bad key", BackboneError))
        'the model server refused the key (401): check BACKBONE_KEY'
    """
    if status in (401, 403):
        error = kind(f"the model server refused the key ({status}): check BACKBONE_KEY")
    elif status == 404:
        error = kind(
            "the model server has no such model or route (404): check BACKBONE_MODEL, and BACKBONE_URL, "
            "which for most servers ends in /v1"
        )
    else:
        one_line = " ".join(body.decode(errors="replace").split())
        answered = f"the model server answered {status}"
        codes = ", ".join(_codes_in(body))
        error = kind(f"{answered}: {one_line[:200]}", without_quote=f"{answered} ({codes})" if codes else answered)
    error.answered = (status, body)
    return error


def _codes_in(body: bytes) -> list[str]:
    """Return the names that a refusal gives its cause.

    Example:
        >>> _codes_in(b'{"error": {"type": "invalid_request_error", "code": "Ann Lee", "message": "Ann Lee"}}')
        ['invalid_request_error']
    """
    error = error_in(body)
    values = dict.fromkeys(str(error.get(field)) for field in ("type", "code", "status"))
    return [value for value in values if _CODE.fullmatch(value)]
