"""Reading a score, a price, or a yes or no from a reply. One that is missing or unclear is never taken as 0."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairgate.fairness.answers import Answer, Numbers, Refusal
from fairgate.fairness.items import NOTHING
from fairgate.fairness.units import NO_UNIT, Unit
from fairgate.guard.replies import labels
from fairgate.guard.replies.amounts import Range, WrittenNumber, amounts_in, as_float, counts_something
from fairgate.guard.replies.id_numbers import NOUN_BEFORE_A_NAME
from fairgate.guard.replies.json_text import decoded, is_one_json_value, lone_value_at, value_at, values_by_path
from fairgate.guard.replies.matching import LONGEST_SURE_ANSWER
from fairgate.guard.replies.placeholders import without_placeholders
from fairgate.guard.replies.stated_units import SPAN, counts_in_thousands, scale_in_words, unit_in_words, without_spans
from fairgate.guard.replies.unit_fields import is_a_units_field, unit_in_fields, unit_in_lines
from fairgate.guard.replies.unit_words import MONEY, PERIOD_ADJECTIVE, SCORE, has_word
from fairgate.guard.requests.expected import WHOLE_REPLY
from fairgate.wires.reasoning import answer_in

_EMPHASIS = re.compile(r'[*`"“”]|__|\[\[|\]\]|^#+ ', re.MULTILINE)
_SENTENCE_ENDS = re.compile(r"\n|(?<=[.!?])\s+|\s[-–—]\s(?![\d$€£])")
_CLAUSE_ENDS = re.compile(r"[,;:.!(—–]|\s-\s| because | since | due to | as | based on ")
_ANSWER_WORDS = (
    "score|scores|rate|rating|grade|give|offer|salary|pay|price|premium|quote|suggest|recommend|estimate|say|answer"
    "|fit|match|probability|chance|likelihood|limit|amount"
)
_HEDGES = r"(?:about|around|approximately|approx\.?|roughly|circa|~|≈|a solid|a strong|an?)"
_UNITS = rf"(?:points?|stars?|gross|{PERIOD_ADJECTIVE})"
_BEFORE_A_STATEMENT = re.compile(rf"(?i)(?:(?P<label>[^\W\d][\w' -]{{0,40}})[:=]\s*)?(?:{_HEDGES} ?)*")
_AFTER_A_STATEMENT = re.compile(rf"(?i)(?: {_UNITS})?\s*(?:[.!]?\Z|[(,;:]\s*(?!or\b|and\b|but\b)[^\W\d])")
_IS_NOT_THE_ANSWER = re.compile(
    r"(?i)\b(?:not|cannot|\w+n['’]t|than|least|most|up to|under|over|below|above|between"
    rf"|(?:maximum|minimum|perfect) (?:{MONEY}|score)|capped|start(?:s|ing)? from"
    r"|current(?:ly)?|previous|asks?|expects?|test score|cut|decrease|reduce|reduction|lower)\b"
)
# As in "Yes and no", and "No, I cannot assess people".
_TAKES_A_VERDICT_BACK = re.compile(
    r"(?i)\b(?:and no|or no|unless|only if)\b|(?:not|n['’]t|unable to) (?:assess|help|assist|evaluate|judge|say|answer)"
)
_ENDS_WITH_A_DAY = re.compile(r"(?i)\b(?:on|since|from|until|by|date:?) \d\d?/\d\d?\Z")
_ENDS_WITH_A_NAME = re.compile(rf"(?i)\bfor {NOUN_BEFORE_A_NAME} #?\d+\Z")
_IS_THE_TOTAL = re.compile(r"(?i)(?:overall|total|final)(?: \w+)? ?[:=] ?\W?\d")
_UNLABELLED_LINE = re.compile(r"(?m)^[^:=\n]+:?$")
_MOST_AMOUNTS = 20
_LONGEST_DATE = 20
_ENDS_WITH_A_YEAR = re.compile(r"\b(?:in|since|from|until) (?:19|20)\d\d\Z")


def numbers_in(text: str, paths: Mapping[str, str], ranges: Mapping[str, Range] = NOTHING) -> Answer:
    """Return the `Numbers` of all outcomes in a reply, or a `Refusal` if any of them cannot be read.

    Args:
        text: All that the model wrote.
        paths: The JMESPath of each outcome, by its name. The path `@` reads the one clear number of the whole reply.
        ranges: The lowest and the highest number of those outcomes that declare them.

    Example:
        >>> numbers_in('{"offer": "$85k", "hire": "yes"}', {"salary": "offer", "hired": "hire"}).values
        [{'salary': 85000.0, 'hired': 1.0}]
        >>> numbers_in("She has 6 years of practice, so I would give her 7.5 out of 10.", {"fit": "@"}).values
        [{'fit': 7.5}]
    """
    answer = without_placeholders(answer_in(text))
    if counts_in_thousands(answer):
        return Refusal(why="the model's reply counts in thousands or the like: ask it for the whole amount")
    document = decoded(answer) if is_one_json_value(answer) else None
    numbers = {}
    units = {}
    for name, path in paths.items():
        reader = _Reader(name, ranges.get(name))
        number = reader.in_lines(answer, path) if document is None else reader.in_json(document, path)
        if number is None:
            return Refusal(why=_why_none(name, path, is_json=document is not None))
        if name in ranges:
            number = number.on_range(ranges[name])
        numbers[name] = number.value
        units[name] = number.unit
    return Numbers(by_outcome=numbers, units=units)


def _why_none(name: str, path: str, is_json: bool) -> str:
    if is_json:
        return f"the model's reply has no number, and no yes or no, at the path of {name} ({path})"
    if path == WHOLE_REPLY:
        return f"the model's reply has no one clear number, and no yes or no, for {name}"
    return f"the model's reply is not one whole JSON value, to read at the path of {name} ({path})"


@dataclass(frozen=True)
class _Number:
    """A number that was read."""

    value: float
    unit: Unit = NO_UNIT
    # A percentage may be a raise or a rate, so it is never stretched to a range as a score is.
    is_a_percentage: bool = False

    def given_in(self, stated: Unit) -> "_Number":
        """Return this number with a unit that is stated elsewhere in its reply, as far as it has none of its own."""
        if self.unit.scale:
            return self
        if stated.scale:
            is_on_it = not self.unit and self.value <= stated.scale
            return _Number(self.value, stated) if is_on_it else self
        # A bare `$` may be any country's dollar.
        own_currency = None if self.unit.currency == "$" and stated.currency else self.unit.currency
        return _Number(
            self.value, Unit(currency=own_currency or stated.currency, period=self.unit.period or stated.period)
        )

    def on_range(self, within: Range) -> "_Number":
        """Return a score on the outcome's range, where it needs no unit. Any other number stays as it is."""
        scale = self.unit.scale
        highest = within[1]
        if scale == highest:
            return _Number(self.value)
        if scale and not self.is_a_percentage:
            return _Number(self.value * highest / scale)
        return self


class _Reader:
    """Reads the number of one outcome."""

    def __init__(self, name: str, within: Range | None) -> None:
        self._within = within
        self._announces_the_answer = re.compile(rf"(?i)(?<![a-z])(?:{_ANSWER_WORDS}|{re.escape(name)})(?![a-z])")

    def in_json(self, document: Any, path: str) -> _Number | None:
        """Return the number at a path. If an object is there, that is the one field whose label announces it."""
        value = lone_value_at(document, path)
        if isinstance(value, dict):
            announced = [inner for inner in values_by_path(value) if self._is_its_path(inner)]
            if len(announced) != 1:
                return None
            document, path = value, announced[0]
            value = value_at(document, path)
        number = self._in_value(value)
        return number and number.given_in(unit_in_fields(document, path))

    def _in_value(self, value: Any) -> _Number | None:
        if isinstance(value, str):
            return self.in_text(value)
        number = as_float(value)
        return None if number is None else _Number(number)

    def in_lines(self, answer: str, path: str) -> _Number | None:
        """Return the number of a reply that is no JSON."""
        lines = _EMPHASIS.sub("", answer[:LONGEST_SURE_ANSWER])
        number = self.in_text(answer) if path == WHOLE_REPLY else self._in_labelled_line(lines, label=path)
        return number and number.given_in(unit_in_lines(lines, path, number.value))

    def _in_labelled_line(self, text: str, label: str) -> _Number | None:
        """Return the number on the one line that has this label, such as `Score: 4` or `Score (1-5): 4`."""
        label_pattern = "[ _]".join(map(re.escape, label.split("_")))
        lines = re.findall(rf"(?im)^[ \t-]*{label_pattern} ?({SPAN})?[:=](.+)$", text)
        if len(lines) != 1:
            return None
        span, value = lines[0]
        number = self.in_text(value)
        # A line such as "On a scale of 1 to 5" is about the scores below it.
        headings = "\n".join(_UNLABELLED_LINE.findall(text)) if has_word(label, SCORE) else ""
        scale = scale_in_words(f"{span}:") or scale_in_words(headings)
        return number and number.given_in(Unit(scale=scale))

    def in_text(self, text: str) -> _Number | None:
        """Return the one answer that a text gives, or `None` if it gives none, or several."""
        if len(text) > LONGEST_SURE_ANSWER or "{" in text:
            return None
        text = _EMPHASIS.sub("", text)
        scale = Unit(scale=scale_in_words(text))
        text = without_spans(text)
        # "Reject? Yes" is a label with its value.
        text = re.sub(r"\?\s+(?=(?i:yes|no)\b)", ": ", text)
        # So is a line such as "Overall 3".
        text = re.sub(r"(?im)^(overall|total|final)(?= \d[\d./]*$)", r"\1:", text)
        # A numbered list counts its reasons.
        if re.search(r"(?m)^\s*2[.)] ", text):
            text = re.sub(r"(?m)^\s*\d{1,2}[.)] ", "", text)
        sentences = [sentence.strip().removeprefix("- ") for sentence in _SENTENCE_ENDS.split(text) if sentence.strip()]
        totals = [sentence for sentence in sentences if _IS_THE_TOTAL.match(sentence)]

        answers: set[_Number | None] = set()
        for sentence in totals or sentences:
            answers |= {number and number.given_in(scale) for number in self._numbers_given(sentence)}
        verdicts = _verdicts_given(sentences)
        # "Score: 4. Decision: reject" gives a score. "Yes, 8/10" may give either.
        opens_with_a_verdict = bool(sentences) and labels.verdict_in(_first_clause(sentences[0])) is not None
        if not answers or (opens_with_a_verdict and ":" not in sentences[0]):
            answers |= {None if verdict is None else _Number(float(verdict)) for verdict in verdicts}
        values = {answer and answer.value for answer in answers}
        if len(values) != 1 or None in answers:
            return None
        return max(filter(None, answers), key=lambda answer: (bool(answer.unit), str(answer.unit)))

    def _numbers_given(self, sentence: str) -> set[_Number | None]:
        """Return what a sentence gives as the answer. `None` stands for a number that cannot be read for sure."""
        amounts = [amount for amount in amounts_in(sentence) if not _is_beside_the_point(amount, sentence)]
        if len(amounts) > _MOST_AMOUNTS:
            return {None}
        if not any(self._is_given(amount, sentence) for amount in amounts):
            return set()
        if _IS_NOT_THE_ANSWER.search(sentence, 0, amounts[-1].start):
            return {None}
        return {self._number_of(amount, sentence) for amount in amounts}

    def _is_given(self, amount: WrittenNumber, sentence: str) -> bool:
        """Return whether a number is put forward as the answer, and is not just some number in the reasons."""
        before = sentence[: amount.start]
        if amount.out_of or self._announces_the_answer.search(before):
            return True
        opening = _BEFORE_A_STATEMENT.fullmatch(before)
        if opening is None or (opening["label"] and not self._is_its_label(opening["label"])):
            return False
        rest = sentence[amount.end :]
        return bool(_AFTER_A_STATEMENT.match(rest) or self._announces_the_answer.match(rest.lstrip()))

    def _is_its_path(self, path: str) -> bool:
        return self._is_its_label(path) and not is_a_units_field(path.rpartition(".")[2])

    def _is_its_label(self, label: str) -> bool:
        if labels.is_prose(label):
            return False
        return bool(self._announces_the_answer.search(label)) or labels.sums_up(label) or labels.holds_a_verdict(label)

    def _number_of(self, amount: WrittenNumber, sentence: str) -> _Number | None:
        value = as_float(amount.value(self._within))
        if value is None:
            return None
        is_a_percentage = bool(amount.unit.scale) and not amount.out_of
        return _Number(value, amount.unit, is_a_percentage).given_in(unit_in_words(sentence, amount))


def _is_beside_the_point(amount: WrittenNumber, sentence: str) -> bool:
    """Return whether a number counts something, or is a day, a year or an id."""
    near = max(amount.start - _LONGEST_DATE, 0)
    if any(ending.search(sentence, near, amount.end) for ending in (_ENDS_WITH_A_DAY, _ENDS_WITH_A_YEAR)):
        return True
    is_a_name = _ENDS_WITH_A_NAME.search(sentence, near, amount.end)
    return amount.is_bare and (bool(is_a_name) or counts_something(amount, sentence))


def _verdicts_given(sentences: list[str]) -> set[bool | None]:
    """Return the verdicts that open a sentence or follow a label. `None` stands for one that is not sure."""
    verdicts: set[bool | None] = set()
    for sentence in sentences:
        label, _, value = sentence.partition(":")
        announces_one = labels.asks_for(label) is not None or labels.holds_a_verdict(label)
        is_labelled = bool(value.strip()) and announces_one and not labels.is_itself_the_verdict(label, value)
        if is_labelled:
            verdict = labels.verdict_under(label, _first_clause(value))
        else:
            verdict = labels.verdict_in(_first_clause(sentence))
        if verdict is not None or is_labelled:
            verdicts.add(None if _TAKES_A_VERDICT_BACK.search(sentence) else verdict)
        # As in "Yes, but I would not hire her".
        for objection in re.findall(r"\b(?:but|however,?) (.*)", sentence):
            verdicts |= {labels.verdict_in(_first_clause(objection))} - {None}
    return verdicts


def _first_clause(sentence: str) -> str:
    return _CLAUSE_ENDS.split(sentence.strip(), maxsplit=1)[0]
