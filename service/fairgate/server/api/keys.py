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
from fairgate.guard.records.formats import Record
from fairgate.server.api.problems import wire_at
from fairgate.settings import Settings

Role = Literal["admin", "audit", "application", "anyone"]


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Who sent a request.

    Attributes:
        name: The name of their key, which records keep. Names that Fairgate gives are in brackets, which no other
            name has.
        deployments: The deployments that they may call. None allows all.
    """

    role: Role
    name: str
    deployments: Collection[str] | None = None

    def may_call(self, deployment: str) -> bool:
        return self.deployments is None or deployment in self.deployments

    def require_deployment(self, deployment: str) -> None:
        """Raise `Forbidden` unless they may call this deployment."""
        if not self.may_call(deployment):
            raise Forbidden(f"the key {self.name!r} may not call {deployment!r}", field="deployment")

    def may_label(self, record: Record) -> bool:
        """Return whether they may send feedback on this record."""
        if self.role == "admin":
            return True
        return record.key in (None, self.name) and self.may_call(record.deployment)


_KEYLESS = "(none)"


def is_loopback(host: str) -> bool:
    """Return whether the host, an address or a name, is this machine's loopback.

    Example:
        >>> is_loopback("::1"), is_loopback("localhost"), is_loopback("0.0.0.0")
        (True, True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Keys:
    """The keys in the settings, and the caller that each one stands for.

    Example:
        keys = Keys(settings)
        caller = keys.authorise(request.headers, open_to="audit")
    """

    def __init__(self, settings: Settings) -> None:
        # Keys are looked up by digest, so the time taken says nothing about them.
        self._callers: dict[bytes, Caller] = {}
        for key, caller in _configured_callers(settings):
            if not key:
                continue
            first_holder = self._callers.setdefault(sha256(key.encode()).digest(), caller)
            if first_holder != caller:
                raise Invalid("ADMIN_KEY, AUDIT_KEY, API_KEYS and KEYS must differ from each other")
        self._applications_need_no_key = not settings.has_application_keys

    def authorise(self, headers: Headers, open_to: Role, takes_any_key: bool = False) -> Caller:
        """Return the caller, if they may call the route.

        Args:
            open_to: The role that may call the route, beside the admin.
            takes_any_key: Whether an unknown key counts as no key. That is for SDKs, which always send some key.

        Raises:
            Unauthorized: The route needs a key, and none that is known was sent.
            Forbidden: The key has another role, or a call without a key may come from a web page.
        """
        key = _key_in(headers)
        caller = None
        if key:
            caller = self._callers.get(sha256(key.encode("latin-1")).digest())
        if open_to == "anyone":
            return caller or Caller(role=open_to, name=_KEYLESS)

        is_keyless = caller is None and (takes_any_key or not headers.get("authorization"))
        if open_to == "application" and self._applications_need_no_key and is_keyless:
            _refuse_web_pages(headers)
            return Caller(role=open_to, name=_KEYLESS)

        if key is None:
            raise Unauthorized("send a key as `Authorization: Bearer KEY`")
        if caller is None:
            raise Unauthorized("the key is not known")
        if caller.role not in ("admin", open_to):
            needed = "admin" if open_to == "admin" else f"admin or {open_to}"
            raise Forbidden(f"this needs the {needed} key, not the {caller.role} key")
        return caller


def _configured_callers(settings: Settings) -> list[tuple[str | None, Caller]]:
    """Return each key of the settings with its caller. A key that is not set is None."""
    callers: list[tuple[str | None, Caller]] = []
    for key in settings.api_keys:
        callers.append((key, Caller(role="application", name=_name_for(key))))
    for name, named_key in settings.keys.items():
        callers.append((named_key.key, Caller(role="application", name=name, deployments=named_key.deployments)))
    callers.append((settings.audit_key, Caller(role="audit", name="(audit)")))
    callers.append((settings.ensure_admin_key(), Caller(role="admin", name="(admin)")))
    return callers


def _name_for(key: str) -> str:
    """Return a name for a key that has none. Auditors see it, so it must be slow to guess the key from."""
    slow_digest = scrypt(key.encode(), salt=b"fairgate", n=2**12, r=8, p=1, dklen=6)
    return f"(key {slow_digest.hex()})"


def _key_in(headers: Headers) -> str | None:
    """Return the key that was sent: None if there is none, and "" if its scheme is not `Bearer`."""
    authorization = headers.get("authorization")
    if not authorization:
        # Anthropic's and Azure's clients may send it in these headers.
        return headers.get("x-api-key") or headers.get("api-key")
    scheme, _, key = authorization.partition(" ")
    if scheme.lower() != "bearer":
        return ""
    return key.strip(" \t")


def _refuse_web_pages(headers: Headers) -> None:
    """Raise `Forbidden` if a call without a key may come from another site's web page.

    Any page that the operator opens can post to loopback, or have its own name lead there.
    """
    remedy = "set API_KEYS, and send one"
    host = headers.get("host", "localhost").lower()
    if not is_loopback(_without_port(host)):
        raise Forbidden(f"without keys, the gateway answers only as localhost: {remedy}")
    is_foreign = headers.get("sec-fetch-site") not in (None, "none", "same-origin")
    if is_foreign or headers.get("origin") not in (None, f"http://{host}"):
        raise Forbidden(f"without keys, the gateway takes no call from a web page: {remedy}")


def _without_port(host: str) -> str:
    """Return the name or address in a `Host` header, such as `localhost:8000` or `[::1]:8000`."""
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0]


class RequireKey:
    """Middleware that refuses a request whose key does not open its route.

    Routes find who is calling in `scope["caller"]`.

    Args:
        routers: Each router, with the role that may call it beside the admin.
    """

    def __init__(self, app: ASGIApp, keys: Keys, routers: Sequence[tuple[Role, APIRouter]]) -> None:
        self._app = app
        self._keys = keys
        self._routes: list[tuple[Role, Route]] = []
        for role, router in routers:
            for route in router.routes:
                if isinstance(route, Route):
                    self._routes.append((role, route))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            self._admit(scope)
        await self._app(scope, receive, send)

    def _admit(self, scope: Scope) -> None:
        """Put the caller into the scope, or raise why the request is refused."""
        route_role = self._role_of_route(scope.get("method"), scope["path"])
        is_for_sdks = bool(wire_at(scope["path"]))
        default_role: Role = "application" if is_for_sdks else "admin"
        scope["caller"] = self._keys.authorise(Headers(scope=scope), route_role or default_role, is_for_sdks)
        if is_for_sdks and route_role is None:
            raise NotFound(f"this path is not supported. Fairgate serves {', '.join(self._routes_for_sdks())}")

    def _routes_for_sdks(self) -> list[str]:
        """Return each route under /v1, such as `GET /v1/models`."""
        return [
            f"{method} {route.path_format}"
            for _, route in self._routes
            for method in route.methods or ()
            if route.path.startswith("/v1/")
        ]

    def _role_of_route(self, method: str | None, path: str) -> Role | None:
        """Return the role that the matching route is open to, or None if no route matches."""
        # The router redirects a path with one slash too many.
        path = path.removesuffix("/")
        for role, route in self._routes:
            if route.methods and method in route.methods and route.path_regex.match(path):
                return role
        return None
