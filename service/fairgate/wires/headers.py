"""The headers that pass through the gateway, in each direction."""

from collections.abc import Iterable, Mapping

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
# These are the starts of names.
_FROM_A_SERVER = ("retry-after", "x-request-id", "request-id", "x-ratelimit", "ratelimit", "anthropic-ratelimit")
_LONGEST = 1000


def for_the_server(callers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return those of a caller's headers that are passed on to the model server.

    Example:
        >>> for_the_server([("OpenAI-Project", "p1"), ("Cookie", "a=b")])
        {'openai-project': 'p1'}
    """
    return {name: value for name, value in _plain(callers) if name in _OF_THE_ACCOUNT or name in _OF_THE_TRACE}


def for_the_caller(servers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return those of a model server's headers that are passed back to the caller.

    Example:
        >>> for_the_caller([("Retry-After", "2"), ("Server", "uvicorn")])
        {'retry-after': '2'}
    """
    return {name: value for name, value in _plain(servers) if name.startswith(_FROM_A_SERVER)}


def untraced(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers without those of a trace, which are about one call."""
    return {name: value for name, value in headers.items() if name not in _OF_THE_TRACE}


def _plain(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the headers whose values are short and printable ASCII, with their names in small letters."""
    return [
        (name.lower(), value)
        for name, value in headers
        if value.isascii() and value.isprintable() and len(value) <= _LONGEST
    ]
