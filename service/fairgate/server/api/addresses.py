"""The two addresses of a route for SDKs: under /v1, and under /d/DEPLOYMENT/v1."""

from fairgate.common.errors import Invalid
from fairgate.wires.base import Json

# A route with this prefix names its deployment, so its body needs no `fairgate` object.
DEPLOYMENT_PREFIX = "/d/{deployment}"


def with_deployment(body: Json, deployment: str | None) -> Json:
    """Return the body with the deployment that the address names, if any, put into its `fairgate` object.

    Example:
        >>> with_deployment({"model": "m"}, "jobs")
        {'model': 'm', 'fairgate': {'deployment': 'jobs'}}
    """
    options = body.get("fairgate")
    if options is None:
        options = {}
    if deployment is None or not isinstance(options, dict):
        return body
    if options.get("deployment", deployment) != deployment:
        raise Invalid("is not the one in the address", field="fairgate.deployment")
    return body | {"fairgate": options | {"deployment": deployment}}
