"""What each score needs of a request and of a calibration."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a score needs, so that no other code has to know the score by name.

    Attributes:
        examples: What a calibration's examples must have, in words.
        parameters: The fields of `ScoreParameters` that the score reads.
        neighbours: Whether it needs a history or a profile, by which to find neighbours among the calibration's
            examples. That takes an embedder.
        label: Whether it needs the true next item, and the history embedded as one text.
        anchor: Whether it needs an anchor for each request and a placebo for each example. Its rate of violations
            then shows bias, so its threshold is fixed.
        published_prompts: Whether it uses FACTER's own prompts: rules by frequency, the threshold in the prompt, and
            no system prompt in calibration.
    """

    examples: str = ""
    parameters: tuple[str, ...] = ()
    neighbours: bool = False
    label: bool = False
    anchor: bool = False
    published_prompts: bool = False


def needs_of(score: type) -> Needs:
    """Return what a class of score needs.

    `needs` is no part of the public `Score` protocol, so a score of a user's own needs nothing.

    Example:
        >>> from fairgate.facter.scores import PairedScore
        >>> needs_of(PairedScore).anchor
        True
    """
    return getattr(score, "needs", Needs())
