from dataclasses import replace

import pytest

from fairgate.guard.settings import DeploymentSettings
from fairgate_client.datasets.examples import Sampling, sample_examples
from fairgate_client.datasets.own_csv import Layout, read_csv
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.errors import DataError

CLEAN = {
    "items": 'item_id,title,genres\n007,"Café, Le",Drama|War\n8,Up,\n',
    "users": "user_id,gender,age\n1,F,34\n2,M,\n",
    "interactions": "user_id,item_id,rating,timestamp\n1,007,4.5,2024-02-01\n1,8,5,2024-01-02\n2,8,3,2024-01-03\n",
}
HEADER = "user_id,item_id,rating,timestamp\n"


def read(folder, columns=(), attributes=(), date_format=None, encoding="utf-8-sig", saved_as="utf-8", **files):
    options = {name: files.pop(name) for name in ("values", "quotes") if name in files}
    for name, text in (CLEAN | files).items():
        (folder / f"{name}.csv").write_bytes(text.encode(saved_as))
    return read_csv(folder, 4, Layout.of(columns, attributes, date_format, encoding, **options))


def test_clean_files(tmp_path):
    ratings = read(tmp_path)
    assert ratings.items["007"] == {"id": "007", "title": "Café, Le", "features": ["Drama", "War"]}
    assert ratings.users == {"1": {"gender": "F", "age": 34}, "2": {"gender": "M"}}
    assert [item for _, item in sorted(ratings.liked["1"])] == ["8", "007"] and ratings.dropped == {
        "ratings below 4": 1
    }
    assert ratings.attributes == {"gender": {"values": ["F", "M"]}, "age": {"bins": [18, 25, 35, 50]}}


@pytest.mark.parametrize(
    "variant",
    [
        {"saved_as": "utf-8-sig"},
        {"users": "user_id,gender,age\n1,F,3.4E+01\n2,M,\n"},
        {"saved_as": "cp1252", "encoding": "cp1252"},
        {"interactions": CLEAN["interactions"].replace("4.5", "\uff14\uff0e\uff15")},
        {"users": "Our users;;\r\n;;\r\nUser ID;Gender ;AGE;\r\n1.0; F ;34,0;\r\n;;;\r\n2;M;N/A;\r\n"},
        {"items": "title\tid\tfeatures\rCafé, Le\t007\tDrama; War\rUp\t8\r"},
        {"users": "sep=,\nwho,gender,age\n1,F,34\n2,M\n", "columns": ["user=who"]},
        {"interactions": HEADER + "1,007,4.5,1/2/24\n1,8,5,2/1/24\n2,8,3,3/1/24\n", "date_format": "%d/%m/%y"},
    ],
)
def test_files_as_spreadsheets_save_them_give_the_same(tmp_path, variant):
    assert replace(read(tmp_path, **variant), remarks=[]) == read(tmp_path)


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"saved_as": "cp1252"}, "--encoding"),
        ({"items": "id,title\n8,Up\n", "saved_as": "utf-16-le"}, "--encoding utf-16"),
        ({"users": "id,gender\n1,F\n2,M\n3,F\0\n"}, "line 4: .* control character"),
        ({"items": "id,title,genres\n8,Up,War\x1a\n"}, "line 2: .* control character"),
        ({"interactions": HEADER + "1,8,5,01/02/2024"}, "line 2: '01/02/2024' .*--date-format"),
        ({"interactions": HEADER + "1,8,five,2024-01-01"}, "line 2: 'five' is not a plain number"),
        ({"interactions": HEADER + "1,1.23E+11,5,2024-01-01"}, "rounded the id"),
        ({"items": "item_id,title\n1,Café, Le\n"}, "line 2: more cells than headers"),
        ({"items": 'item_id,title\n1,"Open\n2,Up\n'}, "quote is out of place"),
        ({"items": "item_id,title\n1,Up\n1,Heat\n"}, "already has the title 'Up'"),
        ({"items": "item_id,name\n1,Up\n"}, "--column title=HEADER"),
        ({"columns": ["rating=stars"]}, "no column stars"),
        ({"attributes": ["faith"]}, "no column 'faith'"),
        ({"columns": ["user=who", "user=id"]}, "--column user is given twice"),
        ({"attributes": ["age=30", "Age=40"]}, "--attribute age is given twice"),
        ({"values": ["wage"]}, "--value wage"),
        ({"items": "id;title;pay\n8;Up;52.000 €\n", "values": ["pay"]}, "line 2: .* decimals or thousands"),
        ({"items": "id;title;pay\n8;Up;52,000\n", "values": ["pay"]}, "line 2: .* decimals or thousands"),
        ({"items": "id,title,pay\n8,Up,40-50k\n", "values": ["pay"]}, "line 2: '40-50k' is not a plain number"),
        ({"items": "id,title,pay\n8,Up,5²\n", "values": ["pay"]}, "line 2: '5²' is not a plain number"),
        ({"items": "id,title,pay\n8,Up,$5\n9,On,€5\n", "values": ["pay"]}, "line 3: pay mixes"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, variant, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, **variant)


@pytest.mark.parametrize(
    ("delimiter", "cell", "value"),
    [
        *((",", cell, 52000) for cell in ("52000", "52,000", "$52,000", " $ 52,000.00 ", "5.2E+04", "52000.0")),
        *((";", cell, 52000.5) for cell in ("52.000,50 €", "52\xa0000,5", "52'000.50", "52000,5", "£52,000.50")),
        (",", "\uffe5\uff15\uff12\uff0c\uff10\uff10\uff10\uff0e\uff15", 52000.5),
        (",", "1.250", 1.25),
        (";", "1.250.000", 1_250_000),
        (",", "-$3", -3),
    ],
)
def test_amounts_as_spreadsheets_write_them(tmp_path, delimiter, cell, value):
    items = 'id,title,Salary\n8,Up,"CELL"\n9,On,N/A\n'.replace(",", delimiter).replace("CELL", cell)
    ratings = read(tmp_path, items=items)
    assert ratings.items["8"]["values"] == {"salary": value} and "values" not in ratings.items["9"]


def test_a_feature_goes_by_its_commonest_spelling(tmp_path):
    cells = ["TRADES", "Trades", "Trades|trades.", "\uff34rades|Care"]
    items = read(tmp_path, items="id,title,genres\n" + "".join(f"{n},Job,{one}\n" for n, one in enumerate(cells))).items
    assert [item["features"] for item in items.values()] == [["Trades"]] * 3 + [["Trades", "Care"]]


def test_a_column_that_nobody_asked_for_stops_nothing(tmp_path):
    ratings = read(tmp_path, items="id,title,price\n7,On,3\n8,Up,ask us\n")
    assert "values" not in ratings.items["7"] and not ratings.outcomes and "Left out price" in ratings.remarks[0]


def test_a_job_boards_files_keep_their_text_and_their_pay(tmp_path):
    ratings = read(
        tmp_path,
        items='id,title,description,salary\n007,Nurse,"Nights,\r\nand days","$65,331"\n8,Chef,,"$31,461"\n',
        users='user_id,gender,age,Full name,CV\n1,F,34,Ann Lee,"Ann Lee\r\nShe cooks."\n2,M,,,\n',
    )
    with pytest.raises(DataError, match=r"try --history 1$"):
        sample_examples(ratings, Sampling())
    sample_examples(ratings, Sampling(calibration_share=0, history=0, candidates=2, k=1)).save(tmp_path / "out")
    dataset = Dataset.load(tmp_path / "out")
    assert [(item.get("description"), item["values"]) for item in dataset.catalogue] == [
        ("Nights,\nand days", {"salary": 65331}),
        (None, {"salary": 31461}),
    ]
    assert {(row["name"], row["profile"]) for row in dataset.test} == {("Ann Lee", "Ann Lee\nShe cooks.")}
    settings = DeploymentSettings(**dataset.declared())
    assert [one.cues for one in settings.attributes.values()] == ["gender", "age"]
    assert settings.outcomes["salary"].unit == "$"
