"""The service's exceptions. Each knows the HTTP status that it becomes."""

from collections.abc import Mapping


class FairgateError(Exception):
    status = 500

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = field


class Unauthorized(FairgateError):
    status = 401


class Forbidden(FairgateError):
    status = 403


class NotFound(FairgateError):
    status = 404


class TooSlow(FairgateError):
    status = 408


class Conflict(FairgateError):
    status = 409


class TooLarge(FairgateError):
    status = 413


class Invalid(FairgateError):
    status = 422


class Overloaded(FairgateError):
    status = 429


class Unavailable(FairgateError):
    status = 503


class DatabaseDown(Unavailable):
    pass


class StateDown(Unavailable):
    pass


class StateFull(StateDown):
    pass


class StateLost(StateDown):
    """Redis knows nothing of this deployment or may have forgotten some, and needs the database's copy."""


class RankingError(FairgateError):
    """No answer could be had. It is recorded under `reason`, and follows `on_error`."""

    reason = "backbone_error"
    # Whether the same call may work later.
    may_pass = False

    @property
    def is_filtered(self) -> bool:
        """Whether a server's content filter turned the prompt down."""
        return False


class PromptError(RankingError):
    status, reason = 422, "prompt_error"


class Unreadable(RankingError):
    """The text may give an attribute away in a way that cannot be masked, so it has no anchor."""

    status, reason = 422, "unreadable"


class NoMerits(Unreadable):
    """The anchor is to be made of merits, and the request has none."""

    reason = "no_merits"


class EmbedderError(RankingError):
    status, reason = 503, "embedder_error"


class BackboneError(RankingError):
    status, may_pass = 502, True
    retry_after_s = float("inf")
    # The status and the body of the backbone's refusal.
    answered: tuple[int, bytes] | None = None
    # Those of its headers that are for the caller.
    headers: Mapping[str, str] = {}

    @property
    def is_filtered(self) -> bool:
        status, body = self.answered or (0, b"")
        return status == 400 and any(code in body for code in (b"content_filter", b"content_policy", b"invalid_prompt"))


class UnusableReply(BackboneError):
    may_pass = False


class NoList(UnusableReply):
    """A chat's reply names no item. It may still be served, but never as checked."""

    reason = "no_list"


class BrokenAnchor(UnusableReply):
    """The model declined the masked text, or its answer was cut off or could not be read."""


class UnusableMerits(UnusableReply):
    """The reply to an extraction holds no merits that follow the schema."""

    def __init__(self, why: str) -> None:
        super().__init__(f"no merits could be extracted: {why}")


class PromptTooLong(BackboneError):
    pass


class OtherModel(BackboneError):
    reason, may_pass = "other_model", False


class BackboneTimeout(BackboneError):
    status = 504

    def __init__(self, deadline_s: float) -> None:
        super().__init__(f"the model gave no answer within {deadline_s:g} s")
