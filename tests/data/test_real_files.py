"""`fairgate prepare` on files as they are really made. Those in `files/` are INVENTED."""

import shutil
import zipfile
from pathlib import Path

import pytest

from fairgate_client.datasets.cells import read_features
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.errors import DataError
from tests.data.test_own_csv import read

FILES = Path(__file__).parent / "files"


@pytest.fixture
def prepare(fairgate):
    def run(source, more=""):
        code, output = fairgate(f"prepare csv --source {source} --out out --history 1 --candidates 3 --k 1 {more}")
        return Dataset.load(Path("out")) if code == 0 else None, output

    return run


@pytest.mark.parametrize(
    ("case", "field", "right"),
    [
        ("list-genres", "features", [["Drama", "War"], ["War", "Drama"], ["Drama"], []]),
        ("no-genres", "features", [["Drama"], [], ["War"], ["Drama"]]),
        ("recbole", "features", [["Drama", "War"], ["Drama"], ["Comedy", "Drama"], ["Comedy"]]),
        ("tsv-leading-quote", "title", ["Amber Harbor", '"odd ed" marlowe', "Iron Orchard", "Low Tide"]),
    ],
)
def test_catalogues_are_read_with_no_flag(prepare, case, field, right):
    assert [item[field] for item in prepare(FILES / case)[0].catalogue] == right


def test_markers_are_no_groups_and_are_named(prepare):
    dataset, output = prepare(FILES / "missing-attr")
    assert dataset.attributes == {"gender": {"values": ["F", "M"]}}
    assert "gender: F (1), M (1); 6 users have none." in output and "<NA> (1), None (1), \\N (1)" in output
    assert prepare(FILES / "missing-attr", "--not-missing none")[0].attributes["gender"]["values"] == ["F", "M", "None"]


def test_quotes_after_a_backslash_have_a_flag_that_the_refusal_names(prepare):
    assert "--quotes backslash" in prepare(FILES / "bx-backslash")[1]
    assert prepare(FILES / "bx-backslash", "--quotes backslash")[0].catalogue[1]["title"] == 'The "Glass" Winter'


def test_ids_that_lost_their_zeros_are_joined_and_named(prepare):
    dataset, output = prepare(FILES / "isbn-zeros")
    assert len(dataset.calibration + dataset.test) == 2 and "2 item ids have lost leading zeros" in output


def test_a_zip_is_read_as_its_folder_is(prepare):
    archive = shutil.make_archive("export", "zip", FILES, "recbole")
    with zipfile.ZipFile(archive, "a") as added:
        added.writestr("__MACOSX/._recbole", "")
    assert prepare(archive) == prepare(FILES / "recbole")
    Path(archive).write_bytes(Path(archive).read_bytes()[:100])
    assert "cannot unpack" in prepare(archive)[1]


def test_spellings_are_folded_and_near_twins_pointed_out(prepare):
    folder = shutil.copytree(FILES / "no-genres", "spelt")
    values = ["Fémale", "Fe\u0301male", "fémale.", "Female", "Male", "\uff2dale", "M"]
    Path(folder, "users.csv").write_text("id,gender\n" + "".join(f"{n},{one}\n" for n, one in enumerate(values, 1)))
    output = prepare(folder)[1]
    assert "gender: Fémale (3), Male (2), Female (1), M (1)." in output and output.count("count as two groups") == 2


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_a_stray_quote_swallows_no_rows(tmp_path, delimiter):
    items = 'id,title\n1,"Open\n2,Up\n3,Vinyl 12"\n8,Heat\n'.replace(",", delimiter)
    with pytest.raises(DataError, match=r"line 2: a quote joins 3 lines .* --quotes none"):
        read(tmp_path, items=items)
    titles = [item["title"] for item in read(tmp_path, items=items, quotes="none").items.values()]
    assert (
        titles == ['"Open', "Up", 'Vinyl 12"', "Heat"] and len(read(tmp_path, items=items, quotes="double").items) == 2
    )


def test_tabs_from_a_spreadsheet_keep_their_quoting(tmp_path):
    items = read(tmp_path, items='"Item\r\nID"\ttitle\n1\t"The ""Glass""\nWinter"\n8\tUp\n').items
    assert [item["title"] for item in items.values()] == ['The "Glass" Winter', "Up"]


def test_a_backslash_keeps_a_marker_a_marker(tmp_path):
    assert read(tmp_path, users="id,gender\n1,F\n2,M\n3,\\N\n", quotes="backslash").users["3"] == {}


def test_a_line_without_end_is_refused(tmp_path):
    with pytest.raises(DataError, match="line 2: it is longer than"):
        read(tmp_path, items="id,title\n1," + "x" * 17_000_000)


@pytest.mark.parametrize(
    "cell",
    [
        '["Film noir", "War"]',
        "['Film noir' 'War']",
        '{"Film noir",War}',
        "[Film noir, War]",
        "['Film noir', 'War', None]",
    ],
)
def test_lists_as_programs_write_them(cell):
    assert read_features(cell, at_spaces=False) == ["Film noir", "War"]
