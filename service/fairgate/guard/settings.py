"""A deployment's settings. They are a stored format: fields may be added, never changed."""

from typing import Annotated, Any, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, ConfigDict, Field, JsonValue, ValidationError, model_validator

from fairgate.common.errors import Invalid
from fairgate.common.sizes import Closed, at_most
from fairgate.fairness import ScoreParameters
from fairgate.fairness.attributes import Attribute, Label, unsent_names
from fairgate.fairness.cues.reader import CueReader
from fairgate.fairness.limits import Limit
from fairgate.fairness.pairs import ANSWERED, SELECTED
from fairgate.fairness.tolerances import Tolerances
from fairgate.guard.anchors import ANCHORS, anchor_named
from fairgate.guard.anchors.base import Anchor
from fairgate.guard.anchors.merits_settings import MeritsSettings

Policy = Literal["facter", "neutral", "fair", "blind"]
ScoreName = Literal["contrast", "paper", "paired"]
AnchorName: Any = Literal[tuple(ANCHORS)]
# The answer to a request as it was sent, or to its anchor.
Source = Literal["own", "anchor"]
Alpha = Annotated[float, Field(ge=1e-4, lt=1)]
# The threshold and the buffer mean something else once one of these changes.
RESETS_STATE = ("score", "threshold_rule", "attributes", "catalogue")
LEARNING_PROBE_RATE = 0.2
USUAL_PROBE_RATE = 0.02
# These scores compare a list with its anchor. Their rate shows bias, so their threshold must not move.
_ANCHORED_SCORES = ("paired",)


def _compiled(path: str | None) -> str | None:
    if not path:
        return None
    try:
        return str(jmespath.compile(path).expression)
    except (JMESPathError, RecursionError) as error:
        why = str(error).splitlines()[0].rstrip(":")
        raise ValueError(f"is not JMESPath, such as ranking[].id or scores.fit: {why}") from error


JmesPath = Annotated[Annotated[str, Field(max_length=500)] | None, AfterValidator(_compiled)]


class Outcome(Closed):
    """A number on items, such as a salary, or one that is read from the reply at its `path`."""

    model_config = ConfigDict(allow_inf_nan=False)

    path: JmesPath = Field(None, description="JMESPath to a number, or to a yes or no, in the reply")
    unit: str | None = Field(
        None, max_length=20, pattern=r"^[^\x00-\x1f]*$", description="The unit that reports print, such as `$`"
    )
    tolerance: float | None = Field(
        None,
        gt=0,
        description="The largest gap that does not matter. Unset: see [the defaults](statistics.md#default-tolerances)",
    )
    range: tuple[float, float] | None = Field(
        None, description="The lowest and the highest number that a reply can give, such as [0, 100]"
    )
    max_gap: float | None = Field(
        None, ge=0, description="A limit: this outcome of a served answer stays this near its anchor's"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must give the lowest number first, and then a higher one")
        return self


class DeploymentSettings(Closed):
    model_config = ConfigDict(allow_inf_nan=False)

    policy: Policy | None = Field(
        None, description="How the model is prompted. Unset: `facter` for /recommend, and `neutral` for a chat"
    )
    score: ScoreName = Field(
        "contrast", description="The score by which FACTER judges each list, once it is calibrated"
    )
    threshold_rule: Literal["tracking", "smoothing", "fixed"] = Field(
        "tracking", description="How FACTER's threshold moves. The score `paired` takes only `fixed`"
    )
    max_shift: float | None = Field(
        None, ge=0, le=1, description="A limit: how far a served list may shift from its anchor, from 0 to 1"
    )
    anchor: AnchorName = Field(
        "masked", description="Whether the anchor is asked with the person's masked text, or with their merits"
    )
    merits: MeritsSettings | None = Field(
        None, description="Has a model extract the merits of a request that sends none"
    )

    catalogue: str = Field(
        "default",
        max_length=100,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.=-]*$",
        description="The name of the catalogue in which items are looked up",
    )
    attributes: Annotated[dict[Label, Attribute], Field(max_length=16), at_most(16)] = Field(
        {},
        description="The attributes to test, by name. Without any, each attribute that requests send is tested, "
        "with the values that at least 5 users have",
    )
    outcomes: Annotated[dict[Label, Outcome], Field(max_length=16), at_most(16)] = Field(
        {}, description="The numbers to measure, by name. Without any, every value that items have is measured"
    )
    feature_tolerance: float = Field(
        0.02,
        gt=0,
        le=1,
        description="The tolerance for a feature's exposure, for `share answered` and for `share valid`",
    )
    movement_tolerance: float = Field(
        0.05, gt=0, le=1, description="The tolerance for a list's movement, and for its relevance"
    )
    backbone: Label | None = Field(None, description="The model to ask, as a name from BACKBONES")
    system_prompt: str | None = Field(None, min_length=1, max_length=20_000, description="Your own system message")
    reply: Literal["titles", "ids"] = Field("titles", description="How the model's reply names items")
    reply_path: JmesPath = Field(
        None,
        description="JMESPath to the list in a JSON reply. Nothing else there is then an item, "
        "and /recommend sends no schema or token limit",
    )
    prompt_template: str | None = Field(
        None, min_length=1, max_length=20_000, description="Your own prompt for /recommend, in Jinja"
    )
    harmless_fields: list[Label] = Field(
        [],
        max_length=50,
        description="Fields of a chat that a limit lets pass, though Fairgate does not know them. They are masked",
    )
    note: str | None = Field(None, max_length=500, description="Printed in every report on this deployment")
    on_error: Literal["fail", "fallback"] = Field("fail", description="What to do when the model gives no list")
    generation: Literal["structured", "constrained", "free_text"] = Field(
        "structured",
        description="How /recommend asks for a list. `structured` sends a JSON schema, and `free_text` sends none. "
        "`constrained` lists the whole catalogue in the schema, up to 5,000 items, "
        "for models too small to name titles",
    )
    temperature: float = Field(0, ge=0, le=2, description="The sampling temperature on /recommend")
    seed: int | None = Field(
        None, ge=0, lt=2**63, description="The seed for sampling on /recommend, and for what probes draw at random"
    )
    anchor_ttl_s: int = Field(
        3600, ge=0, le=30 * 86_400, description="For how many seconds an anchor is kept and shared"
    )
    probe_rate: float | None = Field(
        None,
        ge=0,
        le=1,
        description=f"The share of requests that are probed. Unset: {LEARNING_PROBE_RATE} until there is a verdict, "
        f"and then {USUAL_PROBE_RATE}",
    )
    alarm_error_budget: float = Field(
        0.05, ge=1e-9, lt=1, description="The highest chance that the deployment ever raises a false alarm"
    )
    on_alarm: dict[str, JsonValue] | None = Field(
        None,
        max_length=50,
        description="Settings that an alarm switches on. If neither this nor `policy` is set, an alarm withholds "
        "its attribute from the model",
    )
    withheld: list[Label] = Field(
        [], max_length=200, description="Attributes that the model is not sent, declared or not. An alarm adds to them"
    )

    alpha: Alpha = Field(
        0.1, description="The share of the next calibration's examples that will lie above its threshold"
    )
    penalty_weight: float = Field(0.7, ge=0, le=100, description="The weight λ of unfairness in the score `paper`")
    neighbour_cosine: float = Field(
        0.9, ge=-1, le=1, description="The cosine τ from which the score `paper` takes two histories to be similar"
    )
    neighbours: int = Field(
        10, ge=1, le=100, description="How many examples of each side the score `contrast` compares a list with"
    )
    context_items: int = Field(
        5, ge=1, le=10, description="How many of the latest history items the score `contrast` reads"
    )
    gamma: float = Field(
        0.95, ge=0, le=1, description="The share γ of the threshold that the rule `smoothing` keeps after a violation"
    )
    tracking_rate: float = Field(0.1, gt=0, le=10, description="How fast the rule `tracking` moves the threshold")
    buffer_size: int = Field(
        50, ge=1, le=500, description="How many recent violations FACTER keeps, to make rules from"
    )
    rule_min_count: int = Field(
        3, ge=1, le=500, description="How many like violations make a rule, under the score `paper`"
    )
    rule_significance: float = Field(
        0.002,
        gt=0,
        le=0.25,
        description="The significance level at which violations make a rule, under the other scores",
    )
    rules_per_attribute: int = Field(5, ge=0, le=20, description="The most rules that a prompt gets for each attribute")

    @model_validator(mode="before")
    @classmethod
    def _default_rule(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("score") in _ANCHORED_SCORES:
            return {"threshold_rule": "fixed", **given}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.score in _ANCHORED_SCORES and self.threshold_rule != "fixed":
            raise ValueError(f"score={self.score} takes only threshold_rule=fixed: a moving one would hide the bias")
        if len({name.casefold() for name in self.attributes}) < len(self.attributes):
            raise ValueError("attribute names must differ by more than case")
        families = [attribute.cues for attribute in self.attributes.values() if attribute.cues]
        if len(set(families)) < len(families):
            raise ValueError("two attributes have the same cues")
        without_path = self.outcomes.keys() - self.paths.keys() - {SELECTED}
        if self.paths and without_path:
            name = min(without_path)
            raise ValueError(f"the outcome {name} has no `path`: either all are read from the reply, or none")
        return self

    @property
    def paths(self) -> dict[str, str]:
        """The outcomes that are read from the reply, each with its path."""
        return {name: outcome.path for name, outcome in self.outcomes.items() if outcome.path}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The outcomes that declare their lowest and highest number, each with those."""
        return {name: outcome.range for name, outcome in self.outcomes.items() if outcome.range}

    @property
    def max_gaps(self) -> dict[str, float]:
        """The outcomes that have a limit, each with that."""
        return {name: outcome.max_gap for name, outcome in self.outcomes.items() if outcome.max_gap is not None}

    @property
    def tolerances(self) -> Tolerances:
        """The gaps that matter to a verdict or an alarm."""
        given = {name: outcome.tolerance for name, outcome in self.outcomes.items() if outcome.tolerance}
        return Tolerances(feature=self.feature_tolerance, outcomes=given | {ANSWERED: self.feature_tolerance})

    @property
    def limit(self) -> Limit:
        """How far an answer may lie from its anchor. It is false if nothing is limited."""
        return Limit(max_shift=self.max_shift, max_gaps=self.max_gaps)

    @property
    def needed_answers(self) -> tuple[Source, ...]:
        """The answers that a request needs. Without `own`, its attributes and cues are withheld."""
        if self.policy == "blind" or self.max_shift == 0:
            return ("anchor",)
        if self.limit or self.score in _ANCHORED_SCORES:
            return ("own", "anchor")
        return ("own",)

    @property
    def asks_only_the_anchor(self) -> bool:
        """Whether the model never sees who is asking, as under `policy=blind`."""
        return "own" not in self.needed_answers

    @property
    def needs_anchor(self) -> bool:
        return "anchor" in self.needed_answers

    @property
    def chosen_anchor(self) -> Anchor:
        """The anchor that `anchor` and `merits` ask for."""
        return anchor_named(self.anchor, self.merits, self.backbone)

    @property
    def usual_probe_rate(self) -> float:
        """The share of requests that are probed once there is a verdict."""
        return USUAL_PROBE_RATE if self.probe_rate is None else self.probe_rate

    @property
    def has_default_remedy(self) -> bool:
        """Whether the remedy is left to Fairgate, which then withholds an attribute that the model steers by."""
        return self.policy is None and self.on_alarm is None

    def sends(self, attribute: str) -> bool:
        """Return whether the value of an attribute goes to the model, if a request has one."""
        return attribute not in unsent_names(self.attributes, self.withheld)

    def cue_reader(self) -> CueReader:
        """Return a reader for the cues of those attributes that have any."""
        cues = [attribute.cues_as(name) for name, attribute in self.attributes.items()]
        return CueReader(list(filter(None, cues)))

    def score_parameters(self) -> ScoreParameters:
        """Return the settings that a score reads."""
        return ScoreParameters(self.penalty_weight, self.neighbour_cosine, self.neighbours, self.context_items)

    def changed(self, changes: dict[str, Any]) -> "DeploymentSettings":
        """Return these settings with `changes` applied. A score that takes only one rule brings it along.

        Example:
            >>> DeploymentSettings().changed({"score": "paired"}).threshold_rule
            'fixed'
        """
        kept = self.model_dump()
        if changes.get("score") in _ANCHORED_SCORES:
            del kept["threshold_rule"]
        return DeploymentSettings.model_validate(kept | changes)

    def alarmed(self) -> "DeploymentSettings":
        """Return these settings with `on_alarm` switched on. Raises `Invalid` if that cannot be done."""
        changes: dict[str, Any] = dict(self.on_alarm or {})
        if fixed := changes.keys() & {*RESETS_STATE, "on_alarm"}:
            raise Invalid(f"cannot change {min(fixed)}", field="on_alarm")
        if isinstance(changes.get("withheld"), list):
            changes["withheld"] = self.withheld + [name for name in changes["withheld"] if name not in self.withheld]
        if isinstance(changes.get("outcomes"), dict):
            changes["outcomes"] = self._outcomes_with(changes["outcomes"])
        try:
            return self.changed(changes)
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(first["msg"], field=".".join(map(str, ("on_alarm", *first["loc"])))) from error

    def _outcomes_with(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return the outcomes with these changes. Each keeps the keys that its change leaves out."""
        if unknown := changes.keys() - self.outcomes.keys():
            raise Invalid(f"names the outcome {min(unknown)!r}, which is not in outcomes", field="on_alarm")
        outcomes = {}
        for name, outcome in self.outcomes.items():
            change = changes.get(name, {})
            # Anything but a table is left for the validation to refuse.
            outcomes[name] = outcome.model_dump() | change if isinstance(change, dict) else change
        return outcomes
