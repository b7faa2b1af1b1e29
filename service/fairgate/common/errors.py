"""The service's exceptions. Each knows the HTTP status that it becomes."""

from collections.abc import Mapping
from typing import Self


class FairgateError(Exception):
    """The base of the service's errors.

    Args:
        message: What went wrong, for the caller to read.
        field: The field of the request that is at fault, if one is. It opens the message.
        without_quote: The message without the words of a server, a model or a function, which may quote a person.
            It is needed only if the message has such words.

    Example:
        >>> error = Invalid("must be positive", field="k")
        >>> error.status, str(error)
        (422, 'k: must be positive')
    """

    status = 500

    def __init__(self, message: str, *, field: str | None = None, without_quote: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = field
        self.without_quote = without_quote or str(self)

    def drop_quote(self) -> Self:
        """Make `without_quote` the message, and return the error. Raise it `from None`, as its cause may quote too.

        Example:
            >>> str(BackboneError("it answered 400: Ann Lee, 52", without_quote="it answered 400").drop_quote())
            'it answered 400'
        """
        self.args = (self.without_quote,)
        return self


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
    """The database cannot be used for now."""


class StateDown(Unavailable):
    """The store of the live state, which is Redis in production, cannot be used for now."""


class StateFull(StateDown):
    """The store of the live state has no room."""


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
    """The prompt cannot be made from the request."""

    status = 422
    reason = "prompt_error"


class Unreadable(RankingError):
    """The text may give an attribute away in a way that cannot be masked, so it has no anchor."""

    status = 422
    reason = "unreadable"


class NoMerits(Unreadable):
    """The anchor is to be made of merits, and the request has none."""

    reason = "no_merits"


class EmbedderError(RankingError):
    """There is no embedder, or it failed."""

    status = 503
    reason = "embedder_error"


# The reasons for which Fairgate, and not the model, is why there is no answer. The guard refuses a request that can
# have no anchor, and a request is unprepared if Fairgate failed before the model could be asked.
REFUSALS = (Unreadable.reason, NoMerits.reason)
UNPREPARED = (PromptError.reason, EmbedderError.reason)


class BackboneError(RankingError):
    """The backbone, which is the model that recommends, failed or refused."""

    status = 502
    may_pass = True
    # How long to wait before the same call may work. It is infinite unless the server has an outage.
    retry_after_s = float("inf")
    # The status and the body of the backbone's refusal.
    answered: tuple[int, bytes] | None = None
    # Those of its headers that are for the caller.
    headers: Mapping[str, str] = {}

    @property
    def is_filtered(self) -> bool:
        status, body = self.answered or (0, b"")
        return status == 400 and any(code in body for code in (b"content_filter", b"content_policy", b"invalid_prompt"))


class RateLimited(BackboneError):
    """The model server takes no more calls for now."""

    # Whether waiting seems to be in vain, as when a quota is used up.
    is_lasting = False


class UnusableReply(BackboneError):
    """The model replied, but with nothing that can be used."""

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
    """The prompt is too long for the model, or for a template to make."""


class OtherModel(BackboneError):
    """Another model answered than the one that was expected."""

    reason = "other_model"
    may_pass = False


class BackboneTimeout(BackboneError):
    status = 504

    def __init__(self, deadline_s: float) -> None:
        super().__init__(f"the model gave no answer within {deadline_s:g} s")
