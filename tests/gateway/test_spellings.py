"""One group, however it is spelt."""

import unicodedata

import pytest

from fairgate.fairness.attributes import Attribute, AttributeSchema
from tests.support.gateway import example

SPELLINGS = ["Métis", unicodedata.normalize("NFD", "Métis"), "Ｍéｔｉｓ", "métis.", "Mé\u200btis", "MÉTIS\xa0"]


@pytest.mark.parametrize("declared", [{}, {"people": {"values": ["Métis", "Metis"]}}])
def test_spellings_of_one_value_are_one_group(embedded, declared):
    embedded.sdk.configure(attributes=declared)
    for spelling in (*SPELLINGS, "Metis"):
        embedded.sdk.recommend(**example(attributes={"people": spelling}))
    *same, other = (record["groups"]["people"] for record in embedded.records())
    assert len(set(same)) == 1 and other not in same


@pytest.mark.parametrize("marker", ["nan", "None", "<NA>", "\\N", "NULL", "n/a"])
def test_a_marker_is_no_group_unless_it_is_declared(embedded, marker):
    for declared in ({}, {"job": {"values": ["cook", "nurse"]}}, {"job": {"values": ["cook", marker]}}):
        embedded.sdk.configure(attributes=declared)
        warnings = embedded.sdk.recommend(**example(attributes={"job": marker})).warnings
        assert any(f"took job={marker!r} as missing" in text for text in warnings) != (marker in str(declared))
    assert [record["groups"] for record in embedded.records()] == [{}, {}, {"job": marker}]


def test_values_that_were_declared_apart_stay_apart():
    schema = AttributeSchema({"title": Attribute(values=["Dr.", "Dr"]), "age": Attribute(bins=[30])}, {})
    assert [schema.read({"title": sent}).groups["title"] for sent in ("dr.", "dr")] == ["Dr.", "Dr"]
    assert schema.read({"age": "３４．５"}).groups == {"age": "30+"}  # noqa: RUF001
