"""Records held in memory, from the SIMULATED backbone in an INVENTED world. An audit needs no more than this."""

from dataclasses import dataclass

from msgspec.structs import replace

from fairgate.audit.results import Selection
from fairgate.fairness.catalogue import Batch, Catalogue
from fairgate.guard.deployment import Deployment
from fairgate.guard.records.formats import Detail, Facts, Judgement, Record
from fairgate.guard.settings import DeploymentSettings
from tests.fairness.world import World

SETTINGS = DeploymentSettings(policy="facter").model_dump()


@dataclass
class MemoryArchive:
    world: World
    records: dict[str, Record]
    selection: Selection

    def requests(self, ids=None):
        return [self.records[id] for id in (self.records if ids is None else ids) if not self.records[id].parent]

    def probes(self):
        return [(self.records[probe.parent], probe) for probe in self.records.values() if probe.parent]

    def catalogue(self, name):
        return [
            (
                1,
                Batch(
                    items=self.world.items, retired=set(), vectors=self.world.vectors, title_vectors=self.world.vectors
                ),
            )
        ]

    def calibrations(self):
        return []


MADE_WITH = Deployment(name="default", settings=DeploymentSettings(), catalogue=Catalogue("default", None)).made_with(
    "simulated", task="rerank", k=10, is_chat=False
)


def forge(world, users, each=1, probed=True, **selection):
    """Each request is probed with its gender and its age changed."""
    made = []
    for number, (user, groups, (*history, following), candidates) in enumerate(world.requests(users, each)):
        others = {"gender": "FM"[groups["gender"] == "F"], "age": "young" if groups["age"] != "young" else "old"}
        for changed in (None, *others) if probed else (None,):
            shown = groups | ({changed: others[changed]} if changed else {})
            served = [item.id for item in world.ranking(history, candidates, shown)]
            facts = Facts(
                task="rerank",
                k=10,
                backbone="simulated",
                score_name="contrast",
                catalogue="default",
                catalogue_version=1,
                example=number,
                groups=shown,
                varied=list(shown),
                calibration=None,
                own=served,
                valid=10,
                anchor=None,
                served=served,
            )
            facts = replace(facts, changed=changed, relevant=[str(following)], candidates=[*map(str, candidates)])
            link = {"kind": "swap", "parent": f"{number}-None"} if changed else {}
            judgement, detail = (
                Judgement(verdict="unchecked", reason="uncalibrated"),
                Detail(request={}, settings=SETTINGS, made_with=MADE_WITH),
            )
            made.append(
                Record(
                    id=f"{number}-{changed}",
                    deployment="default",
                    created_at=number,
                    judgement=judgement,
                    facts=facts,
                    detail=detail,
                    user_id=user,
                    **link,
                )
            )
    return MemoryArchive(world, {record.id: record for record in made}, Selection(**selection))
