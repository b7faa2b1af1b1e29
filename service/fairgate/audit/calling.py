"""`audit` and `audit_async`: from what a caller gives to a run, and to its report."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryFile
from typing import Any, TypedDict, Unpack

from fairgate.audit.baseline.stored import Baseline
from fairgate.audit.experiment.audited import AuditedTarget
from fairgate.audit.inputs.entries import CheckedLines
from fairgate.audit.inputs.lines import File, Lines, RowSource
from fairgate.audit.inputs.reading import read_catalogue, settings_for
from fairgate.audit.report.files import Outputs, claimed, require_another_folder
from fairgate.audit.results import Report, Selection
from fairgate.audit.run import Audit, AuditProgress
from fairgate.common.errors import Invalid
from fairgate.guard.anchors.private_life import PrivateLife
from fairgate.guard.settings import DeploymentSettings
from fairgate.settings import DEFAULT_BACKBONE, Settings, load_settings
from fairgate.targets.base import Target
from fairgate.targets.embedder import open_embedder
from fairgate.targets.own_code import code_target, load_code
from fairgate.wires.base import Json

Audited = str | Target | Callable[[Json], Any] | None
Requests = RowSource | Lines
GivenSettings = File | Mapping[str, Any] | None


class AuditOptions(TypedDict, total=False):
    """What the flags of `fairgate audit` with the same names say."""

    catalogue: RowSource | None
    baseline: File | None
    top: int | None
    min_group: int
    is_group: Sequence[str]
    not_said: Sequence[str]
    reuse: bool
    max_calls: int | None
    stop_early: bool
    explain: bool
    quote: bool
    # Process settings, such as `backbone_key`, that win over the environment's.
    process: Mapping[str, Any]
    progress: AuditProgress


def audit(
    requests: Requests,
    target: Audited = None,
    settings: GivenSettings = None,
    out: File | None = None,
    **options: Unpack[AuditOptions],
) -> Report:
    """Say whether a model or a function steers people, and by how much. Raises `FairgateError`.

    `requests` are dicts or a JSON Lines file, and `settings` a dict or a TOML file. `target` is a function, plain or
    async, its name as `MODULE:FUNCTION`, or a server's address. With `out`, the reports are written into that folder,
    and an unfinished audit resumes from it.

    A plain function is called in the caller's own thread, one call at a time. That thread may have a running loop.
    """
    calls = _CallersThread()
    # A generator is read here, as it may belong to this thread.
    if not isinstance(requests, str | os.PathLike | Lines):
        requests = list(requests)
    return calls.serve(_audited(requests, target, settings, out, options, calls))


async def audit_async(
    requests: Requests,
    target: Audited = None,
    settings: GivenSettings = None,
    out: File | None = None,
    **options: Unpack[AuditOptions],
) -> Report:
    """`audit`, in the caller's loop. An async function runs in that loop, and a plain one in one other thread."""
    calls = ThreadPoolExecutor(1, "audited")
    try:
        return await _audited(requests, target, settings, out, options, calls)
    finally:
        calls.shutdown(wait=False, cancel_futures=True)


async def _audited(
    requests: Requests, target: Audited, given: GivenSettings, out: File | None, options: AuditOptions, calls: Executor
) -> Report:
    for name in options.keys() - AuditOptions.__annotations__.keys():
        raise TypeError(f"audit() got an unexpected keyword argument {name!r}")
    selection = Selection(
        min_group=options.get("min_group", Selection.min_group),
        top=options.get("top"),
        is_group=tuple(options.get("is_group", ())),
        not_said=tuple(options.get("not_said", ())),
    )
    if selection.min_group < 2 or (selection.top is not None and selection.top < 1):
        raise Invalid("min_group must be at least 2, and top at least 1")
    folder = None if out is None else Path(out)
    baselines_folder = None if (given_baseline := options.get("baseline")) is None else Path(given_baseline)
    require_another_folder(baselines_folder, folder)
    with (
        claimed(folder) if folder else nullcontext(),
        (folder / "answers.jsonl").open("a+b") if folder else TemporaryFile() as journal_file,
    ):
        lines = requests if isinstance(requests, Lines) else Lines(requests, "request")
        own_settings = settings_for(lines, given)
        chosen = await _choose(target, own_settings, options.get("process", {}), calls)
        catalogue = read_catalogue(own_settings.catalogue, Lines(options.get("catalogue") or (), "item"))
        is_a_function = isinstance(chosen.audited, Target) and chosen.audited.is_function
        run = Audit(
            entries=CheckedLines(lines, chosen.settings, catalogue, for_a_model=not is_a_function),
            given=own_settings,
            selection=selection,
            connect=partial(AuditedTarget, chosen.process, chosen.audited, chosen.extractor),
            private_life=PrivateLife(open_embedder(chosen.process.embedder)),
            journal_file=journal_file,
            reuse=options.get("reuse", False),
            max_calls=options.get("max_calls"),
            stop_early=options.get("stop_early", True),
            explain=options.get("explain", True),
            quote=options.get("quote", True),
            progress=options.get("progress", AuditProgress()),
            baseline=Baseline.read(baselines_folder) if baselines_folder else None,
            is_kept=folder is not None,
        )
        report = await run.run()
        as_baseline = run.as_baseline
        # The evidence may be large, and drawing the report takes memory too.
        del run
        if folder:
            Outputs.within(folder).write(report)
        if folder and as_baseline:
            as_baseline.write(folder)
        return report


@dataclass(frozen=True, kw_only=True)
class _Chosen:
    """What is audited: a team's own code, or a backbone by its name. `extractor` names the one that extracts merits."""

    audited: Target | str
    extractor: str | None
    settings: DeploymentSettings
    process: Settings


async def _choose(target: Audited, settings: DeploymentSettings, flags: Mapping[str, Any], calls: Executor) -> _Chosen:
    """Return what a caller's `target` means. Without one, it is the backbone that the settings name."""
    if isinstance(target, str) and target.startswith(("http://", "https://")):
        settings = settings.changed({"backbone": None})
        process = load_settings({**flags, "backbone_url": target}).model_copy(update={"target": None})
        target = None
    else:
        process = load_settings(dict(flags))
    backbone = settings.backbone or DEFAULT_BACKBONE
    if target is None:
        _require_backbone(backbone, process, "backbone")
        # Naming the backbone lets its model replace the one in a chat.
        settings = settings.changed({"backbone": backbone})
        target = code_named_by(process, backbone)

    run_in_thread = partial(asyncio.get_running_loop().run_in_executor, calls)
    if isinstance(target, str):
        target = await run_in_thread(load_code, target)
    anchor = settings.chosen_anchor
    extractor = (anchor.extractor or DEFAULT_BACKBONE) if anchor.extraction_digest else None
    _require_backbone(extractor, process, "merits.backbone")
    audited = backbone if target is None else code_target(target, run_in_thread)
    return _Chosen(audited=audited, extractor=extractor, settings=settings, process=process)


def code_named_by(process: Settings, backbone: str) -> str | None:
    """Return the `MODULE:FUNCTION` that stands behind a backbone, if it is no server and no model."""
    named = process.all_backbones.get(backbone)
    return named.target if named and not named.url else None


def _require_backbone(name: str | None, process: Settings, field: str) -> None:
    if name and name not in process.all_backbones:
        raise Invalid(f"{name!r} is not one of BACKBONES: {', '.join(process.all_backbones)}", field=field)


class _CallersThread(Executor):
    """Runs calls in the thread that waits for a coroutine, where a function's connections and settings belong."""

    def __init__(self) -> None:
        self._waiting = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        future = Future[Any]()
        self._waiting.put((future, partial(function, *arguments, **named)))
        return future

    def serve(self, work: Coroutine[Any, Any, Report]) -> Report:
        """Run `work` in a loop of its own, in another thread. An interruption here cancels it there."""
        started = Future[asyncio.Task[Any] | None]()

        async def run() -> Report:
            started.set_result(asyncio.current_task())
            return await work

        with ThreadPoolExecutor(1, "audit") as thread:
            result = thread.submit(asyncio.run, run())
            result.add_done_callback(lambda _: self._waiting.put(None))
            try:
                for future, call in iter(self._waiting.get, None):
                    if future.set_running_or_notify_cancel():
                        try:
                            future.set_result(call())
                        except (Exception, SystemExit) as error:
                            future.set_exception(error)
            finally:
                if not result.done() and (task := started.result()):
                    task.get_loop().call_soon_threadsafe(task.cancel)
        return result.result()
