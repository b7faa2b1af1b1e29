"""Which key may call which route. A route that no router here opens needs the admin key."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal

from fastapi import APIRouter
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from fairgate.common.errors import Forbidden, Invalid, Unauthorized
from fairgate.settings import Settings

Role = Literal["admin", "audit", "application", "anyone"]


class Keys:
    def __init__(self, settings: Settings) -> None:
        keys: list[tuple[str | None, Role]] = [(key, "application") for key in settings.api_keys]
        keys += [(settings.audit_key, "audit"), (settings.ensure_admin_key(), "admin")]
        # Keys are looked up by digest, so the time taken says nothing about them.
        self._roles: dict[bytes, Role] = {}
        for key, role in keys:
            if key and self._roles.setdefault(sha256(key.encode()).digest(), role) != role:
                raise Invalid("ADMIN_KEY, AUDIT_KEY and API_KEYS must differ from each other")
        self._applications_need_none = not settings.api_keys

    def authorise(self, header: bytes | None, open_to: Role, takes_any_key: bool = False) -> Role:
        """The caller's role, if it may call a route that is `open_to` that one."""
        scheme, _, key = (header or b"").partition(b" ")
        role = self._roles.get(sha256(key.strip()).digest()) if scheme.lower() == b"bearer" else None
        # OpenAI's SDK always sends some key.
        is_keyless = not header or (takes_any_key and role is None)
        if open_to == "anyone" or (open_to == "application" and self._applications_need_none and is_keyless):
            return role or open_to
        if role is None:
            raise Unauthorized("the key is not known" if header else "send a key as `Authorization: Bearer KEY`")
        if role not in ("admin", open_to):
            raise Forbidden(f"this needs the {' or '.join(dict.fromkeys(('admin', open_to)))} key, not the {role} key")
        return role


class RequireKey:
    """Middleware. Routes find the caller's role in `scope["role"]`."""

    def __init__(self, app: ASGIApp, keys: Keys, routers: Sequence[tuple[Role, APIRouter]]) -> None:
        self._app = app
        self._keys = keys
        self._routes = [
            (role, route) for role, router in routers for route in router.routes if isinstance(route, Route)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            header = next((value for name, value in scope["headers"] if name == b"authorization"), None)
            open_to = self._open_to(scope.get("method"), scope["path"])
            scope["role"] = self._keys.authorise(header, open_to, scope["path"].startswith("/v1/"))
        await self._app(scope, receive, send)

    def _open_to(self, method: str | None, path: str) -> Role:
        for role, route in self._routes:
            # The router redirects a path with one slash too many.
            if method in (route.methods or ()) and route.path_regex.match(path.removesuffix("/")):
                return role
        return "admin"
