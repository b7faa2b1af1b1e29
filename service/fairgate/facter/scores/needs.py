from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a score needs, so that nothing else has to know it by name. `examples` says it in words."""

    examples: str = ""
    parameters: tuple[str, ...] = ()
    # A history or a profile, by which to find neighbours among the calibration's examples. That takes an embedder.
    neighbours: bool = False
    # The true next item, and the history embedded as one text.
    label: bool = False
    # An anchor for each request and a placebo for each example. Its rate then shows bias, so its threshold is fixed.
    anchor: bool = False
    # FACTER's own: rules by frequency, the threshold in the prompt, and no system prompt in calibration.
    published_prompts: bool = False


def needs_of(score: type) -> Needs:
    """`needs` is no part of the public `Score` protocol, so a score of a user's own has none."""
    return getattr(score, "needs", Needs())
