"""The ways in which a form or a table records that someone did not say. Texts and tables share this one list."""

import re

_SAY = r"(?:self[ -]?)?(?:answer|say|state|disclose|identify|respond|reply|specify|share|provide|declare|tell|report)"
_SAID = (
    r"(?:self[ -]?)?(?:given|stated|specified|provided|disclosed|declared|applicable|answered|reported|recorded"
    r"|collected|captured|known|identified|indicated|supplied|entered|obtained|asked|shared|said)"
)
_WHATEVER_FOLLOWS = (
    r"(?:do|does|did) ?n[o'’]?t (?:wish|want|care)",
    r"(?:prefer(?:s|red)?|chooses?|chose|elect(?:s|ed)?|opt(?:s|ed)?|wish(?:es)?|rather) (?:to )?not",
    r"declin(?:e[ds]?|ing)",
    r"un(?:disclosed|specified|known|reported|declared|answered|stated|recorded)",
    r"n/a",
    rf"not (?:yet )?{_SAID}",
    rf"(?:do|does|did|will|would) ?n[o'’]?t {_SAY}(?! (?:as|with)\b)",
    r"keine angaben?|nicht angegeben|unbekannt|möchte (?:ich )?(?:\w+ )?nicht (?:angeben|sagen|antworten)",
    r"(?:je )?(?:préfère ne pas|ne souhaite pas) (?:le )?(?:répondre|dire|préciser)|inconnue?",
    r"non (?:renseigné|précisé|communiqué|déclaré)e?|non (?:specificato|dichiarato)|onbekend|zeg ik liever niet",
    r"prefiero no (?:decir(?:lo)?|responder|contestar)|no (?:especificad|declarad|informad)[oa]|desconocid[oa]",
    r"prefiro não (?:dizer|informar|responder|declarar)|não (?:informad|declarad)[oa]",
)
# These may also open a real answer, as in "missing a hand". So they count only where the answer ends with them.
_IF_NOTHING_FOLLOWS = (
    r"refus(?:e[ds]?|al)|withh[eo]ld|redacted|suppressed|skip(?:ped)?|opt(?:ed)?[ -]out|abstain(?:ed)?",
    r"missing(?: data| value)?|(?:left )?blank|empty|undefined|un(?:available|identified|assigned|determined|set)",
    r"not (?:yet )?(?:available|selected|set|chosen|completed|filled(?: in| out)?|on file)|(?:do ?n[o'’]?t) know",
    r"(?:no|non|none|nothing)[ -]?(?:answer|response|reply|data|info(?:rmation)?|comment|selection|entry|value|record"
    r"|disclosure)(?: given| provided| available)?",
    rf"(?:none|nothing) (?:{_SAID}|selected)",
    r"please (?:select|choose)(?: one| an option)?|(?:select|choose) (?:one|an option)",
)

NOT_SAYING = re.compile(
    r"\b(?:I(?: would|['’]d)? )?"
    rf"(?:(?:{'|'.join(_WHATEVER_FOLLOWS)})(?: to)?(?: {_SAY})?(?![^\W_])"
    rf"|(?:{'|'.join(_IF_NOTHING_FOLLOWS)})(?: to {_SAY})?(?![ \t-]*\w))",
    re.IGNORECASE,
)
"""Matches "I choose not to disclose", "No response" or "Keine Angabe". No such list is ever complete."""
