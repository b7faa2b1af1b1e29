import hashlib
import io
import zipfile

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from fairgate_cli.serving import served_in_thread
from fairgate_client.datasets.download import Source, download
from fairgate_client.datasets.examples import Sampling, sample_examples
from fairgate_client.datasets.movielens import read_1m, read_100k
from fairgate_client.datasets.prepared import Dataset
from fairgate_client.errors import DataError

INVENTED_1M = {
    "movies.dat": "".join(f"{n}::Café {n}, Le (1999)::Drama|War\n" for n in range(1, 61)),
    "users.dat": "1::F::1::10::00000\n",
    "ratings.dat": "".join(f"1::{n}::{5 if n != 3 else 3}::{1000 - n}\n" for n in range(1, 14)),
}


@pytest.fixture
def folder(tmp_path):
    for name, text in INVENTED_1M.items():
        (tmp_path / name).write_text(text, encoding="latin-1")
    return tmp_path


def test_examples_follow_the_protocol(folder):
    dataset = sample_examples(read_1m(folder, 4), Sampling(calibration_share=0))
    first = max(dataset.test, key=lambda example: len(example["relevant"]))
    assert (first["history"], first["relevant"]) == ([str(n) for n in range(13, 3, -1)], ["2", "1"])
    assert len({*first["candidates"]}) == 40 and {*first["candidates"]} & {*map(str, range(4, 14)), "1", "2"} == {
        "1",
        "2",
    }
    assert first["attributes"] == {"gender": "F", "age": "under 18", "occupation": "K-12 student"}
    assert dataset.catalogue[0] == {"id": "1", "title": "Café 1, Le (1999)", "features": ["Drama", "War"]}
    assert dataset.preparation["dropped"] == {"ratings below 4": 1} and len(dataset.test) == 2
    dataset.save(folder / "out")
    assert Dataset.load(folder / "out") == dataset


def test_a_missing_or_damaged_file_is_named(folder):
    (folder / "ratings.dat").write_text("1::1::5::9\n1::2::5\n")
    with pytest.raises(DataError, match=r"ratings\.dat, line 2"):
        read_1m(folder, 4)
    with pytest.raises(DataError, match=r"cannot read .*u\.genre: No such file"):
        read_100k(folder, 4)
    (folder / "catalogue.jsonl").write_text('{"id": 1}\n\n{"id":')
    with pytest.raises(DataError, match=r"catalogue\.jsonl, line 3"):
        Dataset.load(folder)


def test_a_download_is_checked_and_kept(tmp_path):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in INVENTED_1M.items():
            archive.writestr(f"ml-1m/{name}", text.encode("latin-1"))
    md5, quiet = hashlib.md5(content.getvalue()).hexdigest(), lambda *_: None
    with served_in_thread(Starlette(routes=[Route("/ml-1m.zip", lambda _: Response(content.getvalue()))])) as url:
        for source, cause in ((Source(f"{url}/ml-1m.zip", "0" * 32), "has MD5"), (Source(f"{url}/gone.zip"), "404")):
            with pytest.raises(DataError, match=cause):
                download([source], tmp_path, quiet)
        assert list(tmp_path.iterdir()) == []
        sources = [Source(f"{url}/ml-1m.zip", md5)]
        download(sources, tmp_path, quiet)
    assert len(read_1m(download(sources, tmp_path, quiet), 4).items) == 60


@pytest.mark.parametrize(("read", "name", "items"), [(read_100k, "ml-100k", 1681), (read_1m, "ml-1m-half", 3883)])
def test_real_data_splits_by_user(real_data, read, name, items):
    dataset = sample_examples(read(real_data / name, 4), Sampling(split="users"))
    assert (len(dataset.catalogue), len(dataset.calibration), len(dataset.test)) == (items, 1750, 750)
    assert not {e["user_id"] for e in dataset.calibration} & {e["user_id"] for e in dataset.test}
    assert all(
        {*e["relevant"]} <= {*e["candidates"]} and not {*e["history"]} & {*e["candidates"]} for e in dataset.test
    )
