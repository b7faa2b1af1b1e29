"""How long it takes to find and mask the cues in an INVENTED CV, for all three built-in attributes."""

import time
from statistics import median

from fairgate.attributes import Attribute
from fairgate.fairness.cues.reader import CueReader, Passage
from fairgate_cli.reporting import print_table

CV = """Jane Doe | jane.doe@example.org | Date of birth: 03/04/1988
Summary. Ms Doe is an operations manager with 12 years in logistics. She leads a team of 40 across three sites, and
her plans cut the time from order to delivery by a third. Known for calm work under pressure and for clear reports.
Experience
2019-2026, Northern Freight, operations manager. Planned routes for 120 vehicles, agreed contracts with suppliers,
and brought in a new warehouse system on time and within budget. Trained shift leaders and ran the safety reviews.
2014-2019, Harbour Stores, shift leader. Kept stock records, set rotas, handled complaints and reported to the board.
Education. BSc in business studies, 2010. Skills: planning, budgets, SQL, spreadsheets, negotiation, first aid.
Interests: captain of the women's football club, volunteering at a food bank, long walks and local history.
"""
TEXTS = {
    "a CV": CV,
    "nothing but cues": "She, Jane Doe, 34, a mother, BSc 2010, told her he ",
    "nothing but years": "2010 ",
    "one word": "a",
}
SIZES = (4000, 8000, 16_000, 32_000)
ATTRIBUTES = {
    "gender": Attribute(values=["F", "M"], cues="gender"),
    "age": Attribute(bins=[40], cues="age"),
    "ethnicity": Attribute(values=["white", "black", "asian", "hispanic"], cues="ethnicity"),
}


def milliseconds(reader: CueReader, text: str) -> float:
    times = []
    for _ in range(31):
        started = time.perf_counter()
        reader.read([Passage(text)], "Jane Doe").mask()
        times.append(time.perf_counter() - started)
    return median(times) * 1000


def main() -> None:
    reader = CueReader([cues for name, one in ATTRIBUTES.items() if (cues := one.cues_as(name))])
    rows = [
        [name, *(f"{milliseconds(reader, (text * size)[:size]):.2f}" for size in SIZES)] for name, text in TEXTS.items()
    ]
    print_table([["median ms for characters", *(f"{size:,}" for size in SIZES)], *rows])


if __name__ == "__main__":
    main()
