"""From a finished pass to a baseline, and from a baseline to the visits that a later audit starts with."""

from collections.abc import Iterable, Mapping, Sequence

from fairgate.audit.baseline.identity import FieldDigests, RequestDigests, design_of, identity_of
from fairgate.audit.baseline.number_sizes import sizes_in
from fairgate.audit.baseline.stored import AuditSummary, Baseline, StoredVisit
from fairgate.audit.experiment.measuring import AuditPass
from fairgate.audit.experiment.schedule import Visit, Wanted
from fairgate.audit.results import Report
from fairgate.common.digest import digest


def baseline_of(
    measurement: AuditPass, report: Report, identities: Mapping[str, FieldDigests], more_features: Iterable[str] = ()
) -> Baseline:
    """Return a finished pass as a baseline.

    Args:
        identities: Those of the requests that were checked at the start, by place and in the audit's order.
        more_features: Features to keep beside those that the report has rows of.
    """
    entries = measurement.entries
    invented_since = {visit.place for visit in measurement.asked} - identities.keys()
    identities = {
        **identities,
        **{entry.place: identity_of(entry.variant.request) for entry in entries.at(invented_since)},
    }
    numbers = {place: number for number, place in enumerate(identities)}
    deployment = entries.deployment
    (arm,) = report.arms
    summary = AuditSummary(
        digests=RequestDigests.of(identities.values()),
        design=design_of(deployment.settings, measurement.selection, deployment.catalogue),
        setup={name: digest(value, size=4).hex() for name, value in deployment.settings.model_dump().items()},
        models=arm.backbones,
        seeds={numbers[place]: seed for place, seed in measurement.seeds.items()},
        visits=[_stored(visit, numbers[visit.place]) for visit in measurement.asked],
        verdict=report.verdict,
        gaps=[row for row in report.all_rows if not row.is_movement],
        movements=report.movements,
        never_shown=[row.attribute for row in report.coverage if row.is_withheld],
        share_named=arm.metric("valid").value,
        needed_steps=[caveat.step for caveat in arm.caveats if caveat.verdict and caveat.step],
        sizes=sizes_in(measurement.evidence.pairs),
    )
    features = [*more_features, *(row.feature for row in report.all_rows if row.feature)]
    pairs = measurement.pair_ids.table(measurement.evidence.pairs, list(identities), features)
    return Baseline(summary=summary, pairs=pairs)


def visits_in(baseline: Baseline, places: Sequence[str]) -> list[Visit]:
    """Return the baseline's visits, given the place that each of its requests has now."""
    visits = []
    for stored in baseline.summary.visits:
        topics = {
            (attribute, proxy): Wanted(takes=takes, values=None if values is None else frozenset(values))
            for attribute, proxy, takes, values in stored.topics
        }
        visits.append(Visit(place=places[stored.line], number=stored.number, topics=topics))
    return visits


def _stored(visit: Visit, line: int) -> StoredVisit:
    topics = [
        (attribute, proxy, wanted.takes, None if wanted.values is None else sorted(wanted.values))
        for (attribute, proxy), wanted in visit.topics.items()
    ]
    return StoredVisit(line=line, number=visit.number, topics=topics)
