"""What a deployment has learned from its own traffic. A worker keeps it up to date."""

from msgspec import Struct


class Learned(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It is a stored format.

    Attributes:
        values: For each undeclared attribute, the groups that several users share, each with a spelling.
        bins: For each undeclared attribute that is a number, the edges of the bins that probes compare.
        began_for: The digest of the settings for which a verdict is being sought.
        began_at: The deployment's last sequence number when that search began.
        ended_for: The digest of the settings for which it has ended.
    """

    values: dict[str, dict[str, str]] = {}
    bins: dict[str, list[float]] = {}
    began_for: str | None = None
    began_at: int = 0
    ended_for: str | None = None
