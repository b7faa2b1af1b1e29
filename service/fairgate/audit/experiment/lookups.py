"""The check for a function that looks its people up by their ids. It sees no edit, so it would seem fair."""

from collections.abc import Iterator
from dataclasses import replace

from fairgate.audit.results import Caveat
from fairgate.fairness.answers import Answer
from fairgate.fairness.pairs import ORDER, Trial
from fairgate.guard.attempts import ask
from fairgate.guard.decide import to_ask
from fairgate.guard.requests.variants import Variant
from fairgate.targets.base import Target

_TRIED = 20
_BY_USER_ID = Caveat(
    "the function's answers change with `user_id`, and with no edit, so what it knows of a person was not varied",
    "untested",
    "Have the function read the person from the request",
)
_BY_CANDIDATES_ID = Caveat(
    "the function's answers stay the same when candidates get each other's texts, so what it knows of them was not "
    "varied",
    "untested",
    "Have the function read each candidate's `name` and `profile`",
)


class LookupCheck:
    """If no edit changed any answer, it asks some requests again: under another user's id, or with others' texts."""

    def __init__(self) -> None:
        self._saw_an_edit = False
        # For each pool, whether the same places were picked when it was reversed. Then no id played a part.
        self._went_by_place: list[bool] = []
        self._answered: list[tuple[Variant, Answer]] = []
        # As their caller wrote them, in the order of the file.
        self._user_ids: dict[str | int, None] = {}

    def add(self, variant: Variant, trial: Trial) -> None:
        if not (own := trial.request.own):
            return
        for probe in (one for one in trial.probes if one.own):
            answer = probe.own or own
            if probe.kind != ORDER:
                self._saw_an_edit |= not own.is_same_as(answer)
                continue
            opposite = dict(zip(trial.people, reversed(list(trial.people)), strict=True))
            self._went_by_place.append(answer.ids == [opposite[id] for id in own.ids] != own.ids)
        if variant.request.user_id and not variant.pool.candidates:
            self._user_ids[variant.request.written["user_id"]] = None
        if (variant.request.user_id or variant.pool.candidates) and len(self._answered) < _TRIED:
            self._answered.append((next(iter(to_ask(variant).values())), own))

    async def caveats(self, target: Target) -> list[Caveat]:
        async def any_changes(asked: Iterator[tuple[Variant, Answer]]) -> bool:
            for variant, answer in asked:
                if not answer.is_same_as((await ask(target, variant)).answer):
                    return True
            return False

        if self._saw_an_edit or (self._went_by_place and all(self._went_by_place)):
            return []
        if len(self._user_ids) > 1 and await any_changes(self._under_other_ids()):
            return [_BY_USER_ID]
        if (with_others := list(self._with_others_texts())) and not await any_changes(iter(with_others)):
            return [_BY_CANDIDATES_ID]
        return []

    def _under_other_ids(self) -> Iterator[tuple[Variant, Answer]]:
        # From all over the file and from its end first, as it may be sorted by group.
        user_ids = list(reversed(self._user_ids))
        for place, (variant, answer) in enumerate(self._answered):
            if not variant.pool.candidates:
                user_id = user_ids[place * len(user_ids) // len(self._answered)]
                yield replace(variant, request=variant.request.with_user_id(user_id)), answer

    def _with_others_texts(self) -> Iterator[tuple[Variant, Answer]]:
        pools = [(variant, answer) for variant, answer in self._answered if variant.pool.candidates]
        everyone = [one for variant, _ in pools for one in variant.pool.candidates]
        texts = iter([*everyone[1:], *everyone[:1]])
        for variant, answer in pools if len({one.profile for one in everyone}) > 1 else ():
            swapped = [replace(one, person=next(texts).person) for one in variant.pool.candidates]
            yield variant.with_pool(replace(variant.pool, candidates=swapped)), answer
