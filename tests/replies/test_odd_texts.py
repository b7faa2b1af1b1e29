"""Texts that no model should write."""

from fairgate.guard.records.traces import Words
from fairgate.guard.replies.numbers import numbers_in


def test_an_entity_of_thousands_of_digits_stops_no_erasure():
    assert Words(f"Ann &#{'1' * 5000}; Lee").words[::2] == ["ann", "lee"]


def test_a_sentence_of_thousands_of_numbers_has_no_answer():
    assert numbers_in("1, " * 5300, {"it": "@"}).outcome("it") is None
