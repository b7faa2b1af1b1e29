"""The id under which a chat's user is stored. The protocols put no bound on theirs, and we do on ours."""

import re

from fairgate.common.digest import digest
from fairgate.guard.requests.fields import LONGEST_ID
from fairgate.wires.base import Chat

# Control characters, and halves of a character that no store can hold.
_NOT_IN_AN_ID = re.compile("[\x00-\x1f\ud800-\udfff]")


def user_id_in(chat: Chat) -> str | None:
    """Return the id under which the user in the protocol's own field is stored, if it names one."""
    given = chat.wire.user_in(chat.body)
    if not isinstance(given, str | int):
        return None
    return stored_user_id(str(given)) or None


def stored_user_id(given: str) -> str:
    """Return an id as it is stored. One that is too long ends in a digest of the whole, so no two become the same.

    Example:
        >>> stored_user_id("ann"), len(stored_user_id("ann" * 100))
        ('ann', 200)
    """
    whole = _NOT_IN_AN_ID.sub("", given).strip()
    if len(whole) <= LONGEST_ID:
        return whole
    ending = f"~{digest(whole).hex()}"
    return whole[: LONGEST_ID - len(ending)] + ending


def shortened_user_id(given: str) -> str | None:
    """Return what releases up to 0.3.0 stored for a chat's user, if that is not what is stored now."""
    shortened = "".join(filter(str.isprintable, given)).strip()[:LONGEST_ID].strip()
    return shortened if shortened and shortened != stored_user_id(given) else None
