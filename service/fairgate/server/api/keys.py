"""Who is calling, and which routes they may call. A route that no router here opens needs the admin key."""

import ipaddress
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import scrypt, sha256
from typing import Literal

from fastapi import APIRouter
from starlette.datastructures import Headers
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from fairgate.common.errors import Forbidden, Invalid, NotFound, Unauthorized
from fairgate.guard.records import Record
from fairgate.server.api.problems import wire_at
from fairgate.settings import Settings
from fairgate.wires import WIRES

Role = Literal["admin", "audit", "application", "anyone"]


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Records keep the `name` of their key. Those that Fairgate gives are in brackets, which no other name has."""

    role: Role
    name: str
    # None allows all.
    deployments: Collection[str] | None = None

    def may_call(self, deployment: str) -> bool:
        return self.deployments is None or deployment in self.deployments

    def may_label(self, record: Record) -> bool:
        return self.role == "admin" or (record.key in (None, self.name) and self.may_call(record.deployment))


_KEYLESS = "(none)"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Keys:
    def __init__(self, settings: Settings) -> None:
        callers: list[tuple[str | None, Caller]] = [
            *((key, Caller(role="application", name=_name_for(key))) for key in settings.api_keys),
            *(
                (one.key, Caller(role="application", name=name, deployments=one.deployments))
                for name, one in settings.keys.items()
            ),
            (settings.audit_key, Caller(role="audit", name="(audit)")),
            (settings.ensure_admin_key(), Caller(role="admin", name="(admin)")),
        ]
        # Keys are looked up by digest, so the time taken says nothing about them.
        self._callers: dict[bytes, Caller] = {}
        for key, caller in callers:
            if key and self._callers.setdefault(sha256(key.encode()).digest(), caller) != caller:
                raise Invalid("ADMIN_KEY, AUDIT_KEY, API_KEYS and KEYS must differ from each other")
        self._applications_need_none = not settings.has_application_keys

    def authorise(self, headers: Headers, open_to: Role, takes_any_key: bool = False) -> Caller:
        """The caller, if they may call a route that is `open_to` that role."""
        key = _key_in(headers)
        caller = self._callers.get(sha256(key.encode("latin-1")).digest()) if key else None
        if open_to == "anyone":
            return caller or Caller(role=open_to, name=_KEYLESS)
        # SDKs always send some key.
        is_keyless = caller is None and (takes_any_key or not headers.get("authorization"))
        if open_to == "application" and self._applications_need_none and is_keyless:
            _refuse_web_pages(headers)
            return Caller(role=open_to, name=_KEYLESS)
        if caller is None:
            raise Unauthorized("send a key as `Authorization: Bearer KEY`" if key is None else "the key is not known")
        if caller.role not in ("admin", open_to):
            needed = " or ".join(dict.fromkeys(("admin", open_to)))
            raise Forbidden(f"this needs the {needed} key, not the {caller.role} key")
        return caller


def _name_for(key: str) -> str:
    """Auditors see it, so it must be slow to guess a key from."""
    return f"(key {scrypt(key.encode(), salt=b'fairgate', n=2**12, r=8, p=1, dklen=6).hex()})"


def _key_in(headers: Headers) -> str | None:
    if not (header := headers.get("authorization")):
        # As Anthropic's and Azure's clients may send it.
        return headers.get("x-api-key") or headers.get("api-key")
    scheme, _, key = header.partition(" ")
    return key.strip(" \t") if scheme.lower() == "bearer" else ""


def _refuse_web_pages(headers: Headers) -> None:
    """Any page that the operator opens can post to loopback, or have its own name lead there."""
    host, remedy = headers.get("host", "localhost").lower(), "set API_KEYS, and send one"
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name):
        raise Forbidden(f"without keys, the gateway answers only as localhost: {remedy}")
    is_foreign = headers.get("sec-fetch-site") not in (None, "none", "same-origin")
    if is_foreign or headers.get("origin") not in (None, f"http://{host}"):
        raise Forbidden(f"without keys, the gateway takes no call from a web page: {remedy}")


class RequireKey:
    """Middleware. Routes find who is calling in `scope["caller"]`."""

    def __init__(self, app: ASGIApp, keys: Keys, routers: Sequence[tuple[Role, APIRouter]]) -> None:
        self._app = app
        self._keys = keys
        self._routes = [
            (role, route) for role, router in routers for route in router.routes if isinstance(route, Route)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            open_to, is_for_sdks = self._open_to(scope.get("method"), scope["path"]), bool(wire_at(scope["path"]))
            role = open_to or ("application" if is_for_sdks else "admin")
            scope["caller"] = self._keys.authorise(Headers(scope=scope), role, is_for_sdks)
            if is_for_sdks and open_to is None:
                served = ", ".join(f"POST /v1{wire.path}" for wire in WIRES)
                raise NotFound(f"this path is not supported. Fairgate serves {served} and GET /v1/models")
        await self._app(scope, receive, send)

    def _open_to(self, method: str | None, path: str) -> Role | None:
        for role, route in self._routes:
            # The router redirects a path with one slash too many.
            if method in (route.methods or ()) and route.path_regex.match(path.removesuffix("/")):
                return role
        return None
