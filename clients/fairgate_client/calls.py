"""Each operation as the HTTP call that it makes, written once for both clients."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar
from urllib.parse import quote
from uuid import uuid4

from fairgate_client.models import Alarm, Deployment, Difference, Info, Job, Page, Recommendation

T = TypeVar("T")
ItemRef = str | int | Mapping[str, Any]


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: str
    parse: Callable[[Any], T]
    body: Any = None
    query: Mapping[str, Any] | None = None
    repeatable: bool = True


def _segment(text: str) -> str:
    # A bare `.` or `..` would be read as a step in the path.
    return quote(text, safe="").replace(".", "%2E")


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def recommend(
    *,
    user_id: str | int | None = None,
    attributes: Mapping[str, str | float | None] | None = None,
    name: str | None = None,
    profile: str | None = None,
    merits: str | Mapping[str, Any] | None = None,
    segment: str | None = None,
    history: Sequence[ItemRef] = (),
    candidates: Sequence[ItemRef] | None = None,
    k: int = 10,
    query: str | None = None,
    context: Mapping[str, Any] | None = None,
    deployment: str = "default",
    request_id: str | None = None,
    relevant: Sequence[str | int] | None = None,
    run: str | None = None,
    pass_: int | None = None,
    probe: bool | Sequence[str] | None = None,
) -> Call[Recommendation]:
    """Ask for k items. A `request_id` is made up if none is given, so that retries count once."""
    body = _given(user_id=user_id, attributes=attributes, history=history, candidates=candidates, k=k, query=query)
    body |= _given(
        name=name, profile=profile, context=context, deployment=deployment, request_id=request_id or uuid4().hex
    )
    body |= _given(merits=merits, segment=segment, relevant=relevant, run=run, probe=probe, **{"pass": pass_})
    return Call("POST", "/recommend", Recommendation.model_validate, body)


def feedback(id: str, relevant: Sequence[str | int]) -> Call[None]:
    """Tell what the user went on to choose after the recommendation `id`."""
    return Call("POST", "/feedback", lambda _: None, {"id": id, "relevant": relevant})


def put_items(catalogue: str, items: Sequence[Mapping[str, Any]]) -> Call[int]:
    """Add, change or retire up to 10,000 items. Returns how many changed."""
    return Call("PUT", f"/admin/catalogues/{_segment(catalogue)}", itemgetter("changed"), {"items": items})


def configure(name: str = "default", **settings: Any) -> Call[Deployment]:
    """Create a deployment, or change the settings given."""
    return Call("PUT", f"/admin/deployments/{_segment(name)}", Deployment.model_validate, settings)


def apply(name: str, settings: Mapping[str, Any], *, dry_run: bool = False) -> Call[Difference]:
    """Make the settings exactly these, with `neutral` for no policy. A `dry_run` only says what would change."""
    body = {"settings": settings, "dry_run": dry_run}
    return Call("POST", f"/admin/deployments/{_segment(name)}/apply", Difference.model_validate, body)


def delete_deployment(name: str) -> Call[None]:
    """Stop serving it. Its records stay."""
    return Call("DELETE", f"/admin/deployments/{_segment(name)}", lambda _: None, repeatable=False)


def deployment(name: str = "default") -> Call[Deployment]:
    return Call("GET", f"/admin/deployments/{_segment(name)}", Deployment.model_validate)


def recalibrate(
    deployment: str = "default",
    *,
    examples: Sequence[Mapping[str, Any]] | None = None,
    alpha: float | None = None,
    scores: Sequence[str] | None = None,
) -> Call[str]:
    """Start a recalibration. Returns its job's id."""
    body = _given(deployment=deployment, examples=examples, alpha=alpha, scores=scores)
    return Call("POST", "/admin/recalibrate", itemgetter("job_id"), body, repeatable=False)


def calibrations() -> Call[list[dict[str, Any]]]:
    return Call("GET", "/admin/calibrations", itemgetter("items"))


def activate(calibration: int, deployment: str = "default") -> Call[Deployment]:
    """Share a calibration or roll back to one. This resets the live state."""
    path = f"/admin/calibrations/{calibration}/activate"
    return Call("POST", path, Deployment.model_validate, {"deployment": deployment}, repeatable=False)


def job(id: str) -> Call[Job]:
    return Call("GET", f"/admin/jobs/{_segment(id)}", Job.model_validate)


def record(id: str) -> Call[dict[str, Any]]:
    return Call("GET", f"/admin/records/{_segment(id)}", dict)


def records(**filters: Any) -> Call[Page]:
    """One page, newest first. The filters are the query parameters of `GET /admin/records`."""
    return Call("GET", "/admin/records", Page.model_validate, query=_given(**filters))


def violations(**filters: Any) -> Call[Page]:
    return Call("GET", "/admin/violations", Page.model_validate, query=_given(**filters))


def acknowledge(alarm: int) -> Call[Alarm]:
    return Call("POST", f"/admin/alarms/{alarm}/acknowledge", Alarm.model_validate)


def undo(alarm: int) -> Call[Alarm]:
    """Put back the settings that an alarm switched on."""
    return Call("POST", f"/admin/alarms/{alarm}/undo", Alarm.model_validate)


def erase(user_id: str | int) -> Call[str]:
    """Start erasing a person. Returns the job's id."""
    return Call("DELETE", f"/admin/users/{_segment(str(user_id))}", itemgetter("job_id"))


def erase_candidate(candidate_id: str | int) -> Call[str]:
    """Start erasing a candidate from the requests that they were in. Returns the job's id."""
    return Call("DELETE", f"/admin/candidates/{_segment(str(candidate_id))}", itemgetter("job_id"))


def decisions(candidate_id: str | int, cursor: int | None = None) -> Call[Page]:
    """One page of what became of a candidate, newest first."""
    path = f"/admin/candidates/{_segment(str(candidate_id))}"
    return Call("GET", path, Page.model_validate, query=_given(cursor=cursor))


def info() -> Call[Info]:
    return Call("GET", "/admin/info", Info.model_validate)


def queued_seconds() -> Call[float]:
    """The age of the oldest record that has not reached the database, or 0."""
    return Call("GET", "/admin/queue", itemgetter("oldest_s"))
