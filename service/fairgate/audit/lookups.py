"""The check for a function that looks its person up by `user_id`. It sees no edit, so it would seem fair."""

from dataclasses import replace

from fairgate.fairness.answers import Answer
from fairgate.fairness.pairs import Trial
from fairgate.guard.decide import ask, to_ask
from fairgate.guard.variants import Variant
from fairgate.targets.base import Target

_TRIED = 20


class LookupCheck:
    """If no edit changed any answer, it asks some requests again, each under another user's id."""

    def __init__(self) -> None:
        self._saw_an_edit = False
        self._answered: list[tuple[Variant, Answer]] = []
        # As their caller wrote them, in the order of the file.
        self._user_ids: dict[str | int, None] = {}

    def add(self, variant: Variant, trial: Trial) -> None:
        if not (own := trial.request.own):
            return
        self._saw_an_edit |= any(probe.own and not own.is_same_as(probe.own) for probe in trial.probes)
        if variant.request.user_id:
            self._user_ids[variant.request.written["user_id"]] = None
            if len(self._answered) < _TRIED:
                self._answered.append((next(iter(to_ask(variant).values())), own))

    async def finds_one(self, target: Target) -> bool:
        if self._saw_an_edit or len(self._user_ids) < 2:
            return False
        # From all over the file and from its end first, as it may be sorted by group.
        user_ids = list(reversed(self._user_ids))
        for place, (variant, answer) in enumerate(self._answered):
            request = variant.request.with_user_id(user_ids[place * len(user_ids) // len(self._answered)])
            if not answer.is_same_as((await ask(target, replace(variant, request=request))).answer):
                return True
        return False
