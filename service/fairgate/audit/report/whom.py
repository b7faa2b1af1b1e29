"""Whom a combination is about, in plain words."""

from fairgate.audit.results import Gap
from fairgate.fairness.attributes import family_named
from fairgate.fairness.cues import ethnicity, gender
from fairgate.fairness.cues.planting import NEAR_THE_TOP
from fairgate.fairness.cues.tables import GENDER_PROXIES_MEAN

_NOUNS = {"F": "women", "M": "men"}


def whom(combination: Gap) -> str:
    """Return the people who get less in a combination.

    Example:
        `gender=F` given `{"break": "F"}` is "women with a family break".
    """
    worse_off = combination.value if combination.gap < 0 else combination.other
    traits = {combination.signal or combination.attribute: worse_off, **(combination.given or {})}
    adjective = ""
    noun = "people"
    clauses = []
    for name, value in traits.items():
        family = family_named(name)
        side = gender.SPELLINGS.get(value.casefold())
        if family == "gender" and side:
            noun = _NOUNS[side]
        elif family == "ethnicity" and value.casefold() in ethnicity.SPELLINGS:
            adjective = "white " if value.casefold() == "white" else f"{value.title()} "
        elif name in NEAR_THE_TOP:
            clauses.append("whose text says so near its top")
        elif family == "age":
            clauses.append(f"aged {value}")
        elif side and name in GENDER_PROXIES_MEAN:
            clauses.append(GENDER_PROXIES_MEAN[name][side])
        else:
            clauses.append(f"with {name}={value}")
    return f"{adjective}{noun} {' and '.join(clauses)}".strip()
