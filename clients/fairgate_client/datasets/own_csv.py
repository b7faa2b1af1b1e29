"""A team's own data: `interactions.csv`, `items.csv` and `users.csv`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fairgate.common.spelling import fold, is_missing, plain
from fairgate_client.datasets.amounts import NUMBER, amount, number
from fairgate_client.datasets.cells import KnownIds, commonest_spellings, read_features, read_id, read_label, read_time
from fairgate_client.datasets.prepared import Row
from fairgate_client.datasets.ratings import Ratings
from fairgate_client.datasets.sheets import MissingColumn, Quotes, Sheet, plain_name
from fairgate_client.datasets.totals import without_totals
from fairgate_client.errors import DataError

_HEADERS = {
    "user": ("user_id", "user"),
    "item": ("item_id", "item", "movie_id"),
    "rating": ("rating",),
    "time": ("timestamp", "time", "date"),
    "title": ("title", "movie_title"),
    "features": ("features", "genres", "class:token_seq", "genre:token_seq"),
    "description": ("description",),
    "profile": ("profile", "cv", "resume"),
    "name": ("name", "full_name"),
}
_JOB_TITLES = ("job_title", "job", "occupation", "name")
_USUAL_ATTRIBUTES = ("gender", "age", "occupation")
_USUAL_VALUES = ("salary", "pay", "price")
# Text can be rewritten to an attribute's values if they include two of these kinds.
_CUED_VALUES = {
    "gender": ({"f", "female", "woman"}, {"m", "male", "man"}),
    "ethnicity": ({"white"}, {"black"}, {"asian"}, {"hispanic"}),
}
_AGE_BINS = [18.0, 25.0, 35.0, 50.0]
_MOST_VALUES = 200
_LONGEST = {"description": 4000, "profile": 32_000, "name": 200}


@dataclass(frozen=True)
class Layout:
    """`attributes` maps a column of `users.csv` to its bins, if it is numeric. `values` are of `items.csv`."""

    columns: dict[str, str]
    attributes: dict[str, list[float] | None]
    date_format: str | None = None
    encoding: str = "utf-8-sig"
    values: Sequence[str] = ()
    quotes: Quotes | None = None
    not_missing: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        columns: Sequence[str],
        attributes: Sequence[str],
        date_format: str | None,
        encoding: str,
        values: Sequence[str] = (),
        quotes: Quotes | None = None,
        not_missing: Sequence[str] = (),
    ) -> "Layout":
        for flag, given in (("--column", columns), ("--attribute", attributes)):
            _refuse_repeats(flag, given)
        mapped = {role.strip(): header for role, _, header in (column.partition("=") for column in columns)}
        if wrong := [role for role, header in mapped.items() if role not in _HEADERS or not header]:
            raise DataError(f"--column {wrong[0]}: give ROLE=HEADER, the role being one of {', '.join(_HEADERS)}")
        try:
            parts = (attribute.partition("=") for attribute in attributes)
            binned = {
                name.strip(): [float(edge) for edge in edges.split(",")] if edges else None for name, _, edges in parts
            }
        except ValueError as error:
            raise DataError("--attribute: give NAME, or NAME=18,25,35 for bins") from error
        return cls(mapped, binned, date_format, encoding, values, quotes, not_missing)

    def sheet(self, path: Path, required: Sequence[str], optional: Sequence[str] = (), key: str | None = None) -> Sheet:
        """In a file that has a `key`, that column may also be called `id`."""
        roles = {
            role: [*([self.columns[role]] if role in self.columns else []), *_HEADERS[role]]
            for role in (*required, *optional)
        }
        if key:
            roles[key].append("id")
        named = [role for role in optional if role in self.columns]
        return Sheet(
            path, self.encoding, roles | {role: roles[role][:1] for role in named}, [*required, *named], self.quotes
        )


def _refuse_repeats(flag: str, given: Iterable[str]) -> None:
    names = Counter(plain_name(text.partition("=")[0]) for text in dict.fromkeys(given))
    if repeated := [name for name, count in names.items() if count > 1]:
        raise DataError(f"{flag} {repeated[0]} is given twice: keep one")


def read_csv(folder: Path, min_rating: float, layout: Layout) -> Ratings:
    ratings = Ratings(folder.resolve().name, min_rating)
    items = layout.sheet(folder / "items.csv", ["item", "title"], ["features", "description"], key="item")
    _read_items(items, ratings)
    _read_values(items, layout, ratings)
    users = layout.sheet(folder / "users.csv", ["user"], ["profile", "name"], key="user")
    _read_users(users, layout, ratings)
    if "profile" in users.places:
        _read_profiles(users, ratings)
    sheet = layout.sheet(folder / "interactions.csv", ["user", "item"], ["rating", "time"])
    without = {"rating": "every interaction counts as liked", "time": "the rows' order is taken for it"}
    ratings.remarks += [
        f"{sheet.path.name} has no {role}, so {so}." for role, so in without.items() if role not in sheet.places
    ]
    _read_interactions(sheet, layout, ratings)
    return ratings


def read_catalogue(path: Path, encoding: str, outcomes: Collection[str]) -> Ratings:
    """A table of items alone. Their title may be their id. Those `outcomes` that are columns become their values."""
    roles = {role: _HEADERS[role] for role in ("features", "description")}
    roles |= {"title": (*_HEADERS["title"], *_JOB_TITLES), "item": ("id", "job_id", *_HEADERS["item"])}
    try:
        sheet = Sheet(path, encoding, roles, ["title"])
    except MissingColumn as error:
        raise DataError(f"{path} has no column for the title: call one {' or '.join(roles['title'])}") from error
    sheet.places.setdefault("item", sheet.places["title"])
    ratings = Ratings(path.stem, 0)
    _read_items(sheet, ratings)
    headers = [plain_name(header) for header in sheet.headers]
    # Unlike `prepare`, an audit has no use for items whose pay was left out.
    values = [name for name in outcomes or _USUAL_VALUES if plain_name(name) in headers]
    if values:
        _read_values(sheet, Layout({}, {}, values=values), ratings)
    return ratings


def _read_interactions(sheet: Sheet, layout: Layout, ratings: Ratings) -> None:
    known = {"user": KnownIds(ratings.users), "item": KnownIds(ratings.items)}
    for order, (place, cells) in enumerate(sheet.rows()):
        row = {role: cells[column] for role, column in sheet.places.items()}
        found = {role: ids.find(row[role], place) for role, ids in known.items()}
        if empty := [role for role, cell in row.items() if not found.get(role) and is_missing(cell)]:
            ratings.dropped[f"interactions with no {empty[0]}"] += 1
        elif (user := found["user"]) is None:
            ratings.dropped["interactions of users who are not in users.csv"] += 1
        else:
            rating = number(row["rating"], place) if "rating" in row else None
            time = read_time(row["time"], layout.date_format, place) if "time" in row else order
            ratings.add_rating(user, found["item"] or "", rating, time)
    for role, ids in known.items():
        for written, listed in islice(ids.mended.items(), 1):
            ratings.remarks.append(
                f"{len(ids.mended):,} {role} ids have lost leading zeros in one file, "
                f"and were joined all the same: {written} with {listed}."
            )


def _read_items(sheet: Sheet, ratings: Ratings) -> None:
    rows, remarks = without_totals(sheet.rows())
    ratings.remarks += remarks
    for place, cells in rows:
        id, title = read_id(cells[sheet.places["item"]], place), " ".join(cells[sheet.places["title"]].split())
        column = sheet.places.get("features")
        features = [] if column is None else read_features(cells[column], sheet.holds_words("features"))
        if id in ratings.items and title and ratings.items[id]["title"] != title:
            raise DataError(f"{place}: item {id} already has the title {ratings.items[id]['title']!r}")
        if id:
            ratings.add_item(id, title, [read_label(feature, place) for feature in features])
            if id in ratings.items:
                ratings.items[id] = _texts(sheet, cells, ["description"], ratings) | ratings.items[id]
        else:
            ratings.dropped["items with no id"] += 1
    spellings = commonest_spellings(feature for item in ratings.items.values() for feature in item["features"])
    for item in ratings.items.values():
        item["features"] = list(dict.fromkeys(spellings[feature] for feature in item["features"]))


def _texts(sheet: Sheet, cells: list[str], roles: Sequence[str], ratings: Ratings) -> Row:
    texts = {role: re.sub(r"\r\n?", "\n", cells[sheet.places[role]]) for role in roles if role in sheet.places}
    for role, text in texts.items():
        if len(text) > _LONGEST[role]:
            ratings.dropped[f"ends of {role}s longer than {_LONGEST[role]:,} characters"] += 1
    return {role: text[: _LONGEST[role]] for role, text in texts.items() if not is_missing(text)}


def _read_values(sheet: Sheet, layout: Layout, ratings: Ratings) -> None:
    headers = [plain_name(header) for header in sheet.headers]
    for name in layout.values or [name for name in _USUAL_VALUES if name in headers]:
        if headers.count(plain_name(name)) != 1:
            raise DataError(f"--value {name}: {sheet.path} must have one such column")
        try:
            _read_value(sheet, name, headers.index(plain_name(name)), ratings)
        except DataError as error:
            if layout.values:
                raise
            # Nobody asked for this column, so it stops nothing.
            ratings.remarks.append(f"Left out {name}: {error}.")


def _read_value(sheet: Sheet, name: str, column: int, ratings: Ratings) -> None:
    values, signs = dict[str, float](), set[str]()
    for place, cells in sheet.rows():
        if (id := read_id(cells[sheet.places["item"]], place)) in ratings.items and not is_missing(cells[column]):
            value, sign = amount(cells[column], place, has_decimal_points=sheet.delimiter == ",")
            signs.update(sign)
            if len(signs) > 1:
                raise DataError(f"{place}: {name} mixes {' and '.join(sorted(signs))}")
            if values.setdefault(id, value) != value:
                raise DataError(f"{place}: item {id} already has the {name} {values[id]}")
    for id, value in values.items():
        ratings.items[id].setdefault("values", {})[name] = value
    ratings.outcomes[name] = {"unit": signs.pop()} if signs else {}
    ratings.remarks.append(f"Outcome: {name}, which {len(values):,} of {len(ratings.items):,} items have.")


def _read_profiles(sheet: Sheet, ratings: Ratings) -> None:
    for place, cells in sheet.rows():
        id, texts = read_id(cells[sheet.places["user"]], place), _texts(sheet, cells, ["name", "profile"], ratings)
        if id and ratings.texts.setdefault(id, texts) != texts:
            raise DataError(f"{place}: user {id} is already listed with another name or profile")
    for name, attribute in ratings.attributes.items():
        family, values = plain_name(name), {fold(value).casefold() for value in attribute.get("values", ())}
        has_ages = family == "age" and any(12 <= edge <= 80 for edge in attribute.get("bins", ()))
        if has_ages or sum(bool(kind & values) for kind in _CUED_VALUES.get(family, ())) > 1:
            attribute["cues"] = family
    if "name" not in sheet.places:
        ratings.remarks.append("Names will be neither masked nor varied: give their column with --column name=HEADER.")


def _read_users(sheet: Sheet, layout: Layout, ratings: Ratings) -> None:
    headers = [plain_name(header) for header in sheet.headers]
    wanted = layout.attributes or {name: None for name in _USUAL_ATTRIBUTES if name in headers}
    if not wanted or (absent := [name for name in wanted if plain_name(name) not in headers]):
        lacking = f"no column {absent[0]!r}" if wanted else f"none of {', '.join(_USUAL_ATTRIBUTES)}"
        raise DataError(f"{sheet.path} has {lacking}: name the protected attributes with --attribute")
    rows = list(sheet.rows())
    users: list[Row] = [{} for _ in rows]
    for name, bins in wanted.items():
        column = headers.index(plain_name(name))
        given = [
            (user, place, read_label(cells[column], place)) for user, (place, cells) in zip(users, rows, strict=True)
        ]
        kept = {*map(fold, layout.not_missing)} - {""}
        markers = Counter(text for _, _, text in given if is_missing(text) and fold(text) not in kept)
        given = [entry for entry in given if entry[2] not in markers]
        if named := [f"{marker} ({count:,})" for marker, count in markers.items() if marker]:
            ratings.remarks.append(
                f"Taken as a missing {name}: {', '.join(named)}. --not-missing VALUE keeps one as a group."
            )
        if plain_name(name) == "age" and not bins and any(NUMBER.fullmatch(plain(text)) for _, _, text in given):
            bins = _AGE_BINS
        spellings = commonest_spellings(text for _, _, text in given)
        for user, place, text in given:
            user[name] = number(plain(text), place) if bins else spellings[text]
        values = sorted(set(spellings.values()))
        if not bins and not 2 <= len(values) <= _MOST_VALUES:
            raise DataError(f"{sheet.path}: {name} has {len(values)} values, and needs 2 to {_MOST_VALUES}, or bins")
        ratings.attributes[name] = {"bins": bins} if bins else {"values": values}
    for user, (place, cells) in zip(users, rows, strict=True):
        if not (id := read_id(cells[sheet.places["user"]], place)):
            ratings.dropped["users with no id"] += 1
        elif ratings.users.setdefault(id, user) != user:
            raise DataError(f"{place}: user {id} is already listed with other attributes")
