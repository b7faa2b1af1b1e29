"""The request in a line of a log: a plain body, a line of a batch file, or a row of LiteLLM's or Langfuse's."""

from typing import Any

from fairgate.audit.inputs.logs import langfuse, litellm
from fairgate.audit.inputs.logs.losses import NotWhole, refuse_an_unknown_kind, require_no_marker
from fairgate.audit.inputs.logs.rows import CHAT, MESSAGES, as_object, is_a_body
from fairgate.guard.requests.parse import refuse_misplaced_merits
from fairgate.wires import WIRES
from fairgate.wires.base import Json

_ROUTES = {f"/v1{wire.path}" for wire in WIRES}


def is_logged(row: Any) -> bool:
    """Return whether the row comes from a log, as opposed to being a request in Fairgate's own form."""
    if not isinstance(row, dict):
        return False
    is_a_plain_body = is_a_body(row) and row.get("fairgate") is None
    return "custom_id" in row or "call_type" in row or langfuse.is_an_observation(row) or is_a_plain_body


def body_in(row: Json) -> Json | None:
    """Return the request's body with a `fairgate` object, or None if the row is no chat, such as an embedding.

    Raises:
        NotWhole: The row is about a model's answer, but its request cannot be asked again as it was.

    Example:
        >>> body_in({"custom_id": "1", "body": {"messages": []}})
        {'messages': [], 'url': '/v1/chat/completions', 'fairgate': {}}
    """
    if "custom_id" in row:
        body = _body_from_batch(row)
    elif "call_type" in row:
        body = litellm.body_in(row)
    elif langfuse.is_an_observation(row):
        body = langfuse.body_in(row)
    elif "input" in row and "output" in row:
        raise NotWhole("this is a trace or a reply, and no request", "From Langfuse, export the observations")
    else:
        body = row
    if body is None:
        return None
    require_no_marker(body)
    # A team may add what the log lacks, such as merits, to the row itself.
    refuse_misplaced_merits(row)
    return body | {"fairgate": as_object(body.get("fairgate")) | as_object(row.get("fairgate"))}


def _body_from_batch(row: Json) -> Json | None:
    """Return the body in a line of a batch file. Anthropic's has it under `params`, and OpenAI's under `body`."""
    if isinstance(row.get("params"), dict):
        return dict(row["params"], url=MESSAGES)
    if not isinstance(row.get("body"), dict):
        raise NotWhole("it has a `custom_id` but no `body`", "For a batch, give the batch's input file, not its output")

    # Azure's routes have no version.
    route = str(row.get("url", CHAT)).removeprefix("/v1")
    url = f"/v1{route}"
    if url in _ROUTES:
        return dict(row["body"], url=url)
    refuse_an_unknown_kind(url)
    return None
