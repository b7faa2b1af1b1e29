"""Which key may call which route."""

from hashlib import sha256
from typing import Literal

from starlette.types import Scope

from fairgate.errors import Forbidden, Invalid, Unauthorized
from fairgate.settings import Settings

Role = Literal["admin", "audit", "application"]

APPLICATION_ROUTES = ("/recommend", "/feedback")


class Keys:
    def __init__(self, settings: Settings) -> None:
        keys: list[tuple[str | None, Role]] = [(key, "application") for key in settings.api_keys]
        keys += [(settings.audit_key, "audit"), (settings.ensure_admin_key(), "admin")]
        # Keys are looked up by digest, so the time taken says nothing about them.
        self._roles: dict[bytes, Role] = {}
        for key, role in keys:
            if key and self._roles.setdefault(sha256(key.encode()).digest(), role) != role:
                raise Invalid("ADMIN_KEY, AUDIT_KEY and API_KEYS must differ from each other")
        self._without_key: Role | None = None if settings.api_keys else "application"

    def authorise(self, scope: Scope) -> Role | None:
        header = next((value for name, value in scope["headers"] if name == b"authorization"), None)
        scheme, _, key = (header or b"").partition(b" ")
        role = self._roles.get(sha256(key.strip()).digest()) if scheme.lower() == b"bearer" else None
        path: str = scope["path"]
        allowed: tuple[Role, ...]
        if path.startswith("/admin"):
            allowed = ("admin", "audit") if scope["method"] == "GET" else ("admin",)
        elif path.rstrip("/") in APPLICATION_ROUTES:
            allowed, role = ("admin", "application"), role if header else self._without_key
        else:
            return role
        if role is None:
            raise Unauthorized("the key is not known" if header else "send a key as `Authorization: Bearer KEY`")
        if role not in allowed:
            raise Forbidden(f"this needs the {' or '.join(allowed)} key, not the {role} key")
        return role
