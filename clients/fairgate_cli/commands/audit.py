"""Auditing a model, and evaluating records."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from fairgate.common.errors import Invalid
from fairgate_cli import options as o

Run = Annotated[str | None, Option(help="Only the records of this replay or experiment.")]
Deployments = Annotated[list[str] | None, Option(help="Only this deployment. May be repeated.")]
Moment = Annotated[str | None, Option(help="An ISO 8601 date or time; UTC unless it says otherwise.")]
Top = Annotated[
    int | None, Option(min=1, help="Where items are people, the places that count as selected. Default: k.")
]
MinGroup = Annotated[int, Option(min=2, help="Fewer users than this cannot clear a group.")]
IsGroup = Annotated[
    list[str] | None, Option(help="A label of candidates that is a group, as LABEL or COLUMN=LABEL. May be repeated.")
]
NotSaid = Annotated[
    list[str] | None, Option(help="A label of candidates that means that their group is unknown. May be repeated.")
]

SettingsFile = Annotated[Path | None, Option(help="A TOML file of deployment settings: attributes, outcomes.")]
Catalogue = Annotated[Path | None, Option(help="The items that requests name, as JSON Lines or as a CSV file.")]
Size = Annotated[int | None, Option(min=1, max=100_000, help="The most requests that a suite invents.")]
Attributes = Annotated[
    list[str] | None,
    Option(help="A built-in attribute to add to a suite, such as `disability`, or `all`. May be repeated."),
]
Encoding = Annotated[str, Option(help="The encoding of a CSV file, such as cp1252.")]

_SUITES = "`films`, `jobs` or `screening`"
# A suite has thousands of calls, and should end in minutes.
_SUITE_CONCURRENCY = 32
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OF_A_TABLE = "A table with a row for each applicant"
_EXIT_CODES = {"within_tolerance": 0, "biased": 1, "undecided": 3, "untested": 3}
_EXIT_CODES_BY_CHANGE: dict[str | None, int] = {"worse": 1, "untested": 3}


def _of_a_table(help: str) -> Any:
    return Option(help=help, rich_help_panel=_OF_A_TABLE)


def audit(
    out: Annotated[Path, Option(help="A folder for the reports. An unfinished audit resumes from it.")],
    file: Annotated[
        Path | None, Argument(help="Requests, a log of them, or recorded answers, as JSON. Or a CSV or Excel table.")
    ] = None,
    suite: Annotated[str | None, Option(help=f"In place of a file, invented people: {_SUITES}.")] = None,
    size: Size = None,
    attribute: Attributes = None,
    target: Annotated[str | None, Option(help="A Python function to audit, as MODULE:FUNCTION.")] = None,
    settings: SettingsFile = None,
    system_prompt: Annotated[Path | None, Option(help="A text file with your application's system prompt.")] = None,
    catalogue: Catalogue = None,
    baseline: Annotated[
        Path | None, Option(help="The folder of an earlier audit of the same requests, to compare each gap with.")
    ] = None,
    fail_on: Annotated[
        Literal["worse"] | None, Option(help="Exit by the comparison with --baseline, and not by the verdict.")
    ] = None,
    top: Top = None,
    min_group: MinGroup = 30,
    is_group: IsGroup = None,
    not_said: NotSaid = None,
    reuse: Annotated[
        bool, Option("--reuse", help="Reuse the replies of a finished audit in --out. The model must be unchanged.")
    ] = False,
    max_calls: Annotated[
        int | None, Option(min=1, help="The most calls in all, in place of the default budget.")
    ] = None,
    stop_early: Annotated[
        bool, Option(help="End once the verdict is known. Without it, every request is asked once, to measure sizes.")
    ] = True,
    explain: Annotated[bool, Option(help="On a bias, make more calls: for its size, its cause and remedies.")] = True,
    quote: Annotated[bool, Option(help="Show people's text in the report's examples, and in errors.")] = True,
    backbone_url: o.BackboneUrl = None,
    backbone_model: o.BackboneModel = None,
    backbone_key: o.BackboneKey = None,
    group: Annotated[list[str] | None, _of_a_table("A column such as sex or race. May be repeated.")] = None,
    selected: Annotated[str | None, _of_a_table("The column that says yes or no.")] = None,
    score: Annotated[
        str | None, _of_a_table("In place of --selected: the column of scores, where higher is better.")
    ] = None,
    person: Annotated[str | None, _of_a_table("The column of ids, so that each person counts once.")] = None,
    within: Annotated[
        list[str] | None, _of_a_table("Compare only rows that agree in this column, such as the job. May be repeated.")
    ] = None,
    yes: Annotated[list[str] | None, _of_a_table("A value that means selected. May be repeated.")] = None,
    no: Annotated[list[str] | None, _of_a_table("A value that means not selected. May be repeated.")] = None,
    leave_out: Annotated[list[str] | None, _of_a_table("A value that means no result. May be repeated.")] = None,
    higher_is_better: Annotated[
        bool,
        Option(
            "--higher-is-better",
            help="A higher score is better, though its header is such as `Rank`.",
            rich_help_panel=_OF_A_TABLE,
        ),
    ] = False,
    one_scale: Annotated[
        bool,
        Option(
            "--one-scale",
            help="The scores are on one scale, though some lie far below the rest.",
            rich_help_panel=_OF_A_TABLE,
        ),
    ] = False,
    sheet: Annotated[str | None, _of_a_table("The workbook's sheet, if several have these columns.")] = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Say whether a model steers people, and by how much.

    Exits with 0 if within tolerance, 1 if biased, 2 on an error, and 3 if undecided or untested. With
    --fail-on worse, it exits with 1 if a gap has surely grown, 3 if that could have gone unseen, and else 0.
    """
    from fairgate.audit.calling import AuditOptions
    from fairgate.audit.report.files import Outputs, claimed, require_another_folder
    from fairgate.audit.results import Selection
    from fairgate_cli import reporting
    from fairgate_cli.applicant_tables import ApplicantTable
    from fairgate_cli.audit_inputs import read_inputs, suite_named
    from fairgate_cli.auditing import audit_table, is_a_function, run_audit, run_suite

    require_another_folder(baseline, out)
    # No earlier report may be taken for that of a run which fails.
    with claimed(out):
        if bool(file) == bool(suite) or (file and size):
            raise Invalid(f"give either a file of requests, or a --suite: {_SUITES}. Only a suite takes a --size")
        if fail_on and not baseline:
            raise Invalid("--fail-on worse needs a --baseline: the folder of an earlier audit")
        if file and attribute:
            example = 'attributes.religion.cues = "religion"'
            raise Invalid(f"--attribute is for a suite. For a file, declare it in --settings, as in {example}")
    if (file and file.suffix.lower() in _TABLES) or any((group, selected, score, person, within)):
        if not file:
            raise Invalid("a suite is no table: leave out --group, --selected, --score, --person and --within")
        if target or catalogue or top or max_calls or system_prompt or baseline:
            others = "--target, --catalogue, --system-prompt, --baseline, --top or --max-calls"
            raise Invalid(f"a table is audited as it is, with no {others}")
        table = ApplicantTable(
            path=file,
            person=person,
            groups=group or (),
            within=within or (),
            selected=selected,
            score=score,
            yes=yes or (),
            no=no or (),
            leave_out=leave_out or (),
            is_on_one_scale=one_scale,
            is_higher_better=higher_is_better,
            sheet=sheet,
            encoding=encoding,
        )
        selection = Selection(min_group=min_group, is_group=tuple(is_group or ()), not_said=tuple(not_said or ()))
        report = audit_table(table, settings, out, selection)
    else:
        process: dict[str, Any] = {
            "backbone_url": backbone_url,
            "backbone_model": backbone_model,
            "backbone_key": backbone_key,
        }
        if suite and "worker_concurrency" not in o.settings_from(process).model_fields_set:
            process["worker_concurrency"] = _SUITE_CONCURRENCY
        options: AuditOptions = {
            "baseline": baseline,
            "top": top,
            "min_group": min_group,
            "is_group": is_group or (),
            "not_said": not_said or (),
            "reuse": reuse,
            "max_calls": max_calls,
            "stop_early": stop_early,
            "explain": explain,
            "quote": quote,
            "process": process,
        }
        chosen = suite_named(suite, size, attribute or (), is_a_function(target, settings, process)) if suite else None
        inputs = read_inputs(settings, catalogue, encoding, system_prompt, chosen, attribute or ())
        if suite and chosen:
            report = run_suite(suite, chosen, size, target, inputs, out, **options)
        else:
            assert file
            report = run_audit(file, target, inputs, out, **options)
    reporting.print_report(report)
    if suite and report.why_undecided == "people":
        print("The suite invents as many as it needs if you leave out --size. With --reuse, these answers are kept.")
    reporting.print_written(Outputs.within(out))
    raise Exit(_EXIT_CODES_BY_CHANGE.get(report.change, 0) if fail_on else _EXIT_CODES[report.verdict])


def show(
    file: Annotated[Path, Argument(help="Requests, or a log of them.")],
    settings: SettingsFile = None,
    catalogue: Catalogue = None,
    line: Annotated[list[int] | None, Option(help="Only the request on this line. May be repeated.")] = None,
    first: Annotated[int | None, Option(min=1, help="Only this many requests.")] = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Print what an audit would ask for each request, with the changes marked. No model is asked."""
    from fairgate_cli.audit_inputs import read_inputs
    from fairgate_cli.auditing import show_variants

    show_variants(file, read_inputs(settings, catalogue, encoding, None, None), line or [], first)


def suite(
    name: Annotated[str, Argument(help=f"{_SUITES}.")],
    out: Annotated[Path, Option(help="A folder for requests.jsonl and settings.toml.")],
    size: Size = None,
    attribute: Attributes = None,
) -> None:
    """Write out a suite's invented requests and its settings, as a start for your own."""
    from fairgate_cli.audit_inputs import suite_named, write_requests, write_settings

    chosen = suite_named(name, size, attribute or ())
    print(f"Wrote {write_requests(chosen, out / 'requests.jsonl')}")
    print(f"Wrote {write_settings(chosen, out / 'settings.toml')}")


def evaluate(
    run: Run = None,
    deployment: Deployments = None,
    since: Moment = None,
    until: Moment = None,
    json: Annotated[Path | None, Option(help="Write the whole report here.")] = None,
    csv: Annotated[Path | None, Option(help="Write every figure here, one to a row.")] = None,
    html: Annotated[Path | None, Option(help="Write a self-contained page here.")] = None,
    fail_on: Annotated[
        list[str] | None, Option(help="Exit with 1 on `bias`, the stricter `undecided`, or a limit such as 'cfr>0.2'.")
    ] = None,
    verify: Annotated[
        bool, Option("--verify", help="Recheck every shift, limit and verdict; exit with 1 on a fault.")
    ] = False,
    before_filling: Annotated[
        bool, Option("--before-filling", help="Count only the items that the model named, and not those filled in.")
    ] = False,
    min_group: MinGroup = 30,
    top: Top = None,
    is_group: IsGroup = None,
    not_said: NotSaid = None,
    data_dir: o.DataDir = None,
    database_url: o.DatabaseUrl = None,
) -> None:
    """Measure recorded traffic, from the database alone."""
    flags = dict(locals())
    from fairgate.audit.report.files import Outputs
    from fairgate.audit.results import Selection
    from fairgate.watch.evaluate import evaluate as evaluate_archive
    from fairgate.watch.fail_conditions import FailCondition
    from fairgate.watch.verification import verify as verify_archive
    from fairgate_cli import reporting
    from fairgate_cli.recorded import open_archive

    (outputs := Outputs(json=json, csv=csv, html=html)).remove()
    settings = o.settings_from(flags)
    conditions = [FailCondition.parse(text) for text in fail_on or []]
    selection = Selection(
        run=run,
        deployments=tuple(deployment or ()),
        since=_timestamp(since, "--since"),
        until=_timestamp(until, "--until"),
        before_filling=before_filling,
        min_group=min_group,
        top=top,
        is_group=tuple(is_group or ()),
        not_said=tuple(not_said or ()),
    )
    with open_archive(settings, selection) as archive:
        report = evaluate_archive(archive)
        report.verification = verify_archive(archive) if verify else None
    reporting.print_report(report)
    outputs.write(report)
    reporting.print_written(outputs)
    failures = [failure for condition in conditions for failure in condition.failures(report)]
    if report.verification:
        failures += reporting.print_verification(report.verification)
    for failure in failures:
        print(f"FAILED: {failure}")
    if failures:
        raise Exit(1)


def rescore(
    score: Annotated[str, Argument(help="contrast, paper, paired, or your own as FILE.py:CLASS.")],
    run: Run = None,
    deployment: Deployments = None,
    data_dir: o.DataDir = None,
    database_url: o.DatabaseUrl = None,
    embedder: o.Embedder = None,
) -> None:
    """Try a score on stored records, with no call to the model."""
    settings = o.settings_from(locals())
    from fairgate.audit.results import Selection
    from fairgate.targets.embedder import open_embedder
    from fairgate.watch.rescoring import load_score, rescore_records
    from fairgate_cli.recorded import open_archive
    from fairgate_cli.reporting import print_table

    with open_archive(settings, Selection(run=run, deployments=tuple(deployment or ()))) as archive:
        print_table(rescore_records(archive, load_score(score), open_embedder(settings.embedder)))


def _timestamp(text: str | None, flag: str) -> float | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise Invalid(f"{text!r} is not an ISO 8601 date such as 2026-03-01", field=flag) from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
