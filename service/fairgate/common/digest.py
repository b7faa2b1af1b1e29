from hashlib import blake2b

import msgspec


def digest(*parts: object, size: int = 16) -> bytes:
    """Fingerprints, seeds and probe ids are stored, so equal parts must give the same bytes in every release."""
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=size).digest()
