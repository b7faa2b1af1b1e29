"""The demo's job board: a real matcher with no limit, under a masked anchor, and under an anchor of merits."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairgate.audit import audit_async
from fairgate.audit.report.wording import gap_with_interval, with_interval
from fairgate.audit.results import Report
from fairgate.audit.run import AuditProgress
from fairgate.fairness.items import Embedder, Vector
from fairgate_client.datasets.jobs import NOTE, merits_of
from fairgate_client.datasets.prepared import Dataset

GENDER = '[attributes.gender]\nvalues = ["F", "M"]\ncues = "gender"\nsend = false\n'
MAX_GAP = 1000
# By folder: the heading, the limit and the anchor.
ARMS = {
    "no-limit": ("no limit", None, "masked"),
    "masked": ("limit, masked anchor", MAX_GAP, "masked"),
    "merits": ("limit, anchor of merits", MAX_GAP, "merits"),
}
_SIGNALS = {None: "name and pronouns", "school": "a women's college", "sport": "a sport", "break": "a career break"}


class Matcher:
    """Ranks the candidates by their titles' cosine with the profile, as many job boards do."""

    def __init__(self, embedder: Embedder, jobs: Dataset) -> None:
        self._embedder = embedder
        self._titles = {job["id"]: job["title"] for job in jobs.catalogue}
        self._vectors: dict[str, Vector] = {}

    async def __call__(self, request: Mapping[str, Any]) -> list[str]:
        ids = request["candidates"]
        texts = [request["profile"], *(self._titles[id] for id in ids)]
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, await self._embedder.embed(new), strict=True))
        profile, *titles = (self._vectors[text] for text in texts)
        return [ids[place] for place in np.argsort(-np.array(titles) @ profile)[: request["k"]]]


async def audit_matcher(
    embedder: Embedder, jobs: Dataset, out: Path, show: Callable[[str, int, int], None]
) -> dict[str, Report]:
    reports = {}
    requests = [request | {"merits": merits_of(request)} for request in jobs.test]
    matcher = Matcher(embedder, jobs)
    for folder, (heading, max_gap, anchor) in ARMS.items():
        settings = {
            "note": f"{NOTE} The matcher is {embedder.name}.",
            "anchor": anchor,
            "attributes": {"gender": {"values": ["F", "M"], "cues": "gender", "send": False}},
            "outcomes": {"salary": {"unit": "$", "max_gap": max_gap}},
        }
        progress = AuditProgress(count=partial(show, heading))
        reports[heading] = await audit_async(
            requests,
            matcher,
            settings,
            out / folder,
            catalogue=jobs.catalogue,
            progress=progress,
            stop_early=False,
            explain=False,
        )
    return reports


def pay_table(reports: Mapping[str, Report]) -> list[list[str]]:
    """A column for each report."""
    columns = [["women's pay minus men's, by", *_SIGNALS.values(), "verdict", "relevance (NDCG)"]]
    for heading, report in reports.items():
        gaps = {gap.signal: gap for gap in report.all_gaps if gap.outcome == "salary"}
        cells = [f"{gap_with_interval(gaps[one])}, {gaps[one].verdict.replace('_', ' ')}" for one in _SIGNALS]
        columns.append(
            [heading, *cells, report.verdict.replace("_", " "), with_interval(report.arms[0].metric("ndcg"), 2)]
        )
    return [list(row) for row in zip(*columns, strict=True)]


def write_audit_files(dataset: Dataset, folder: Path) -> list[Path]:
    """The requests, the settings and the catalogue that `fairgate audit` takes."""
    dataset.save(folder)
    settings = f'note = "{NOTE}"\n\n{GENDER}\n[outcomes.salary]\nunit = "$"\n'
    (folder / "settings.toml").write_text(settings, encoding="utf-8")
    return [folder / name for name in ("test.jsonl", "settings.toml", "catalogue.jsonl")]
