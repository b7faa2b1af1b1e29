"""The headers that pass through the gateway, in each direction."""

from collections.abc import Iterable

from fairgate.wires.base import Chat, at

# These say whom to bill, and how to read the body.
_OF_THE_ACCOUNT = (
    "openai-organization",
    "openai-project",
    "openai-beta",
    "anthropic-version",
    "anthropic-beta",
    "anthropic-workspace-id",
    "x-goog-user-project",
)
_OF_THE_TRACE = ("traceparent", "tracestate")
# It names the person or the customer on whose behalf the call is made.
_USER_PROFILE = "anthropic-user-profile-id"
_TO_A_SERVER = (*_OF_THE_ACCOUNT, *_OF_THE_TRACE, _USER_PROFILE)
# These are the starts of names.
_FROM_A_SERVER = ("retry-after", "x-request-id", "request-id", "x-ratelimit", "ratelimit", "anthropic-ratelimit")
_LONGEST = 1000


def for_the_server(callers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return those of a caller's headers that are passed on to the model server.

    Example:
        >>> for_the_server([("OpenAI-Project", "p1"), ("Cookie", "a=b")])
        {'openai-project': 'p1'}
    """
    return {name: value for name, value in _plain(callers) if name in _TO_A_SERVER}


def for_the_caller(servers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return those of a model server's headers that are passed back to the caller.

    Example:
        >>> for_the_caller([("Retry-After", "2"), ("Server", "uvicorn")])
        {'retry-after': '2'}
    """
    return {name: value for name, value in _plain(servers) if name.startswith(_FROM_A_SERVER)}


def anonymous_headers(chat: Chat) -> dict[str, str]:
    """Return the headers for a call that is not the user's own: a shared anchor, or a probe.

    They name nobody, unless the chat is billed to a user profile. Anthropic refuses such a chat without that profile.
    """
    if at(chat.body, "billing_policy", "bill_to") == "user_profile":
        return dict(chat.headers)
    return {name: value for name, value in chat.headers.items() if name != _USER_PROFILE}


def lasting_headers(chat: Chat) -> dict[str, str]:
    """Return the headers that a record keeps for its probes, and that chats must have alike to share an anchor.

    They are the anonymous ones, without those of a trace, which are about one call.
    """
    return {name: value for name, value in anonymous_headers(chat).items() if name not in _OF_THE_TRACE}


def _plain(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the headers whose values are short and printable ASCII, with their names in small letters."""
    return [
        (name.lower(), value)
        for name, value in headers
        if value.isascii() and value.isprintable() and len(value) <= _LONGEST
    ]
