"""A model server's refusal, as an error of Fairgate's."""

from typing import TypeVar

from fairgate.common.errors import BackboneError

Refusal = TypeVar("Refusal", bound=BackboneError)


def refusal(status: int, body: bytes, kind: type[Refusal]) -> Refusal:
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
        error = kind(f"the model server answered {status}: {one_line[:200]}")
    error.answered = (status, body)
    return error
