"""Real people's text, of which only counts are shown."""

from harness.real_text import cvs_table, rows_of


def test_english_cvs_are_read_and_ukrainian_ones_are_recognised(real_data):
    (_, *languages), *rows = cvs_table(rows_of(real_data / "cvs" / "djinni.jsonl.gz"))
    counts = {label: dict(zip(languages, map(int, cells), strict=True)) for label, *cells in rows}
    assert counts["all"] == {"en": 150, "uk": 150} and counts["refused: language"]["en"] <= 2
    assert counts["refused: language"]["uk"] + counts["changed: foreign words"]["uk"] >= 148
