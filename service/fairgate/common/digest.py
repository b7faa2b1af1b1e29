"""The hash from which fingerprints, seeds and probe ids are made."""

from hashlib import blake2b

import msgspec


def digest(*parts: object, size: int = 16) -> bytes:
    """Return a hash of `size` bytes of some values that JSON can hold. The order of a mapping's keys does not count.

    Fingerprints, seeds and probe ids are stored, so equal parts must give the same bytes in every release.

    Example:
        >>> digest({"a": 1, "b": 2}, "salt") == digest({"b": 2, "a": 1}, "salt")
        True
    """
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=size).digest()
