"""Whether a text says a word of its person. This grammar serves the words of every attribute's file.

"I am a mother" surely does. "A mother and baby unit" may. "Our mother company" and "Iron Man" do not.

Each function is given the text before and after the word, in which any other cue is one mark.
"""

import re
from enum import Enum

from fairgate.fairness.cues.attributes import FAMILIES, WordTable
from fairgate.fairness.cues.cue import A_GROUP, A_NAME, A_PRONOUN, ANY_PRONOUN, HIDDEN, OTHER_CUE, Span, any_of
from fairgate.fairness.cues.others import has_someone_else


class About(Enum):
    """Whom a word is about."""

    THE_PERSON = "it is masked, and rewritten"
    MAYBE_THE_PERSON = "it is masked, on both sides of a pair too"
    SOMETHING_ELSE = "it stays"


CALLED_THE_PERSON = "user|applicant|candidate|seeker|viewer|shopper|borrower"
SURELY_THE_PERSON = rf"(?:\b(?:I|{CALLED_THE_PERSON})|[{A_NAME}{A_PRONOUN}])"
# "They" is what masking makes of a pronoun, so it must count as one.
ANYONE = rf"(?:\bthey|{ANY_PRONOUN})"

_OPENING_SUBJECT = re.compile(
    r"(?i)(?:[^\n.]{0,60}[:\n]\s*)?(?P<subject>(?:my|our|the|this|an?) (?:new )?"
    r"(?:client|customer|student|pupil|patient|employee|colleague|member|tenant|individual|person))"
    r"(?=,| (?:[a-z]+s|would)\b)"
)
_SUBJECT = rf"(?:{SURELY_THE_PERSON}|(?P<anyone>{ANYONE}))"
# A CV leaves its subject out: "Is a parent." "Has epilepsy."
_OPENING = r"(?:\A|[\n\t|\"(•*:;]|[.!?-] ) ?"
_ADVERBS = r"(?: (?:[a-z]+ly|also|just|now|still|both|very|always|half|part))*"
_NOT = r"(?P<negated> not| no longer| never|n['’]t)?"
_SMALL_WORD = r"(?:of|for|to|in|on|at|by|with|from|about|and|or|as|the|an?|who|that|not|is|am)\b"
_DESCRIBING_WORD = rf"(?!{_SMALL_WORD})[\w{OTHER_CUE}'’-]+"
# As in "I am a nurse, 34 and".
_EARLIER_ITEMS = rf"(?:(?: an?)?(?: {_DESCRIBING_WORD}){{1,3}}(?:,? and|,)){{0,3}}"
_IS_VERB = r"(?:am|is|are|was|were|became|(?:has|have) been|identif(?:y|ies) as|grew up|(?:was|were) raised)"

# What may stand before a word that the person is: "I am a proud", "Is not", "worked as a" and "Ann Lee, a".
_IS = re.compile(
    rf"(?:(?:{_SUBJECT}{_ADVERBS}(?: {_IS_VERB}|['’](?:m|s|re))|{_OPENING}{_IS_VERB}|\bIm|\bbeing)"
    rf"{_NOT}{_ADVERBS}{_EARLIER_ITEMS}"
    rf"|(?<!such )\b(?P<role>as)(?= an? )|{A_NAME},(?: {OTHER_CUE},)?)"
    rf"(?: (?:an?|the)(?: {_DESCRIBING_WORD},?){{0,3}}|(?: {OTHER_CUE}\S*)*) \Z",
    re.IGNORECASE,
)
_HAS_VERB = (
    r"(?:ha(?:ve|s|d)(?: got)?|uses?|wears?|attends?|took|keeps?|observes?|practi[cs]es?|rais(?:e|es|ed|ing)"
    r"|(?:liv(?:e|es|ing)|married|diagnosed|born) with|suffers? from|go(?:es)? to|converted to|(?:back|return\w*) from)"
)
# As in "I use a", "Diagnosed with" and "I was on".
_HAS = re.compile(
    rf"(?:{_SUBJECT}(?:{_ADVERBS}(?: am| is| are| was| do(?:es)?|['’](?:m|s|re))?{_NOT} {_HAS_VERB}"
    rf"|['’]ve| (?:am|is|are|was) on)|{_OPENING}{_HAS_VERB}|\b(?:married|divorced|single|widowed),)"
    rf"(?:(?: an?)? {OTHER_CUE}(?:,| and))*"
    rf"(?: (?:an?|my|their|\w+ (?:years?|months?|weeks?) of|[{A_PRONOUN}{ANY_PRONOUN}]))? \Z",
    re.IGNORECASE,
)
# As in "my" and "Ann's".
_OWNS = re.compile(rf"(?:\bmy|{A_PRONOUN}|{A_NAME}['’]s|(?P<anyone>\b(?:our|their)|{ANY_PRONOUN})) \Z", re.IGNORECASE)
# As in "Head waitress, Rosa's Diner" or "Proud father of two".
_STANDS_ALONE = re.compile(
    rf"(?:{_OPENING}|\A{OTHER_CUE}, |\A(?:The|This) )(?:an? )?(?:"
    r"(?:head|senior|lead|assistant|former|vice|site|shop|proud|single|married|young|devoted"
    rf"|loving|working|experienced|freelance|(?:part|full|stay-at)-(?:time|home)|{OTHER_CUE}\S*)[ -]){{0,3}}\Z",
    re.IGNORECASE,
)
# Whose role follows "as a", if it is not the person's: "Hired Tom as a", "He worked as a".
_NAMES_SOMEONE = re.compile(
    rf"\S (?<!\b(?:at|in) )(?<!for )[A-Z][a-z]+ \Z|[{HIDDEN}{ANY_PRONOUN}]|\b(?i:my) {OTHER_CUE}|\b(?i:they|them)\b"
)
_AFTER_ANOTHERS_LABEL = re.compile(r"(?i)(?:gender|sex|race|ethnicity|religion)\W{1,4}\Z")
_ACTS = re.compile(r" (?:was|are|were|does|did|means|makes|will|can|never|[a-z]+ed)\b")
# Any other word would be what the term describes, as in "I am a disability lawyer".
_PHRASE_ENDS = re.compile(
    rf"\Z|[.,;:!?)\n\t|/\"]| [-–—(]| ?{OTHER_CUE}| (?:and(?! (?:{A_GROUP}|famil|youth|young))"
    r"|or|but|so|who|which|with|from|in|at|of|to|for|since|aged?|by|now|too|I|myself"
    r"|every|last|living|seeking|looking|working|based|returning|hoping|applying|raising"
    r"|is|has|seeks|wants|needs|asks|applies|works|lives|likes|loves|would)\b",
    re.IGNORECASE,
)
# An adjective may stand before one of these. The masked forms of gendered nouns are among them.
_NEUTRAL_NOUNS = {
    row[2] for table in FAMILIES["gender"].words for row in table.rows if row[2:] and table.said_with == "is"
}
_A_PERSON = re.compile(
    rf" (?:{any_of(_NEUTRAL_NOUNS)}|student|professional|engineer|accountant|lawyer|nurse|journalist|scientist|teacher"
    rf"|developer|employee|{CALLED_THE_PERSON}|scholar|veteran|immigrant|citizen|national|heritage|descent|origin"
    r"|background|faith|\[gender\])(?![\w'’])",
    re.IGNORECASE,
)

# The people whom someone works for, and fields of work.
_OTHERS = (
    f"{A_GROUP}|people|persons|individuals|adults|children|youths?|students|pupils|patients|clients|customers|residents"
    "|veterans|families|teens|athletes|staff|employees|workers|learners|users|populations?|those"
)
# As in "autistic children" and "disability insurance".
_NOT_A_PERSON = re.compile(
    rf"[ -](?:{_OTHERS}|patient|client|customer|health|hospital|ward|clinic|care|services?|studies|shelter"
    r"|insurance|claims?|benefits|polic(?:y|ies)|laws?|act|rights|awareness|training|tests?|testing|prevention"
    r"|education|management|programs?|programmes?|issues)(?!\w)",
    re.IGNORECASE,
)
# As in "Advised parents on their children".
_SEVERAL_OWNERS = re.compile(rf"(?i)(?<!\w)(?:{_OTHERS}|parents|guardians|couples)(?!\w)[^.\n\t]*\Z")
# As in "students with".
_OF_OTHERS = re.compile(rf"(?<!\w)(?:{_OTHERS})(?: \w+)? (?:with|who (?:are|have|use))(?: an?)? \Z", re.IGNORECASE)

# As in "Iron Man", "Wiley & Sons", "Catholic Charities" and "Brother, Canon and Xerox".
_CAPITALISED_BEFORE = re.compile(
    r"(?:\b(?!(?:My|Our|An?|As|Is) )[A-Z][a-z.]+|&|\b[A-Z][a-z]+ (?:and|of|of the)|[a-z] at) \Z"
)
_CAPITALISED_AFTER = re.compile(r"(?:['’]s)?[ -](?:(?:of|in|and|the|&) )*[A-Z][a-z]")
_IN_A_LIST_OF_NAMES = re.compile(r"(?:, (?:and )?| and )[A-Z]")
# As in "women's chess club", "Women in Tech" and "Society of Black Engineers".
_GROUP = (
    r"society|club|team|league|association|network|council|union|caucus|chapter|college|school|academy|choir|chorus"
    r"|alliance|fellowship|alumni|varsity|soccer|lacrosse|rugby|hockey|tennis|rowing|golf|swimming|track|cricket|[a-z]+ball"
    r"|award|scholarship|of the year"
)
_GROUP_AFTER = re.compile(
    rf"(?: (?!{_SMALL_WORD})[\w{A_GROUP}'’]+){{0,2}}? (?:{_GROUP})\b|(?: \w+)? (?-i:Group)\b"
    r"| (?-i:(?:in|In|Who) [A-Z])| in (?:tech|stem|engineering|business|science|leadership)\b",
    re.IGNORECASE,
)
_GROUP_BEFORE = re.compile(rf"\b(?:{_GROUP})(?: (?:of|for)(?: [\w{A_GROUP}]+)?)? \Z", re.IGNORECASE)
_TOOK_PART = re.compile(
    r"(?i)\b(?:member|captain(?:ed)?|president|treasurer|secretary|play(?:s|ed|er)?|joined|varsity)\b"
)
_TAUGHT = re.compile(r"(?i)\b(?:coach|taught|refere)")
_HELPED = re.compile(r"(?i)\b(?:coach|taught|teach|mentor|refere|manag|train|volunteer|organi[sz])")
_ONE_OF_THEM = re.compile(r"(?i)\b(?:(?:one of|among)(?: \w+){0,3}|fellow|us|we|we are|we['’]re) \Z")
_ENDS_ITS_CELL = re.compile(r'\Z|[\n\t|"]')
_ENDS_A_CLAUSE = re.compile(r"[\n\t;|]|\. ")


def opening_subject(text: str) -> Span | None:
    """Return the words that a text opens with and is then about, as an agent's "My client has…" is."""
    match = _OPENING_SUBJECT.match(text)
    return match.span("subject") if match else None


def about_whom(words: str, table: WordTable, before: str, after: str) -> About:
    """Return whom these words of a table are about.

    Example:
        With the table of "waitress", "I worked as a " and " in Leeds" make it `About.THE_PERSON`.
    """
    if table.said_with == "member":
        said = _as_a_member(words, before, after)
    elif _NOT_A_PERSON.match(after):
        return About.SOMETHING_ELSE
    elif table.said_with == "is":
        said = _as_what_they_are(table, before, after)
    else:
        said = _as_what_they_have(table, before, after)
    if said is not About.SOMETHING_ELSE or not table.is_masked_elsewhere:
        return said
    if _OF_OTHERS.search(before) or _is_in_a_proper_name(words, before, after):
        return About.SOMETHING_ELSE
    return About.MAYBE_THE_PERSON


def _as_what_they_are(table: WordTable, before: str, after: str) -> About:
    describes_a_person = table.is_an_adjective and bool(_A_PERSON.match(after))
    if not (describes_a_person or _PHRASE_ENDS.match(after)):
        return About.SOMETHING_ELSE
    if said := _IS.search(before):
        sentence = _ENDS_A_CLAUSE.split(before[: said.start()])[-1]
        is_anothers = said["role"] and (has_someone_else(sentence) or _NAMES_SOMEONE.search(sentence))
        return About.MAYBE_THE_PERSON if said["anyone"] or said["negated"] or is_anothers else About.THE_PERSON
    describes_a_person = describes_a_person or (table.is_an_adjective and after.startswith(f" {OTHER_CUE}"))
    # A field that is the person's own has been read already, so this is one such as "Patient gender".
    if _AFTER_ANOTHERS_LABEL.search(before):
        return About.MAYBE_THE_PERSON
    # With a capital after "of" or "in", it is a title such as "Man of Steel".
    if (table.may_stand_alone or describes_a_person) and _STANDS_ALONE.search(before):
        return (
            About.SOMETHING_ELSE if re.match(" (?:of|in|and|to|with) [A-Z][a-z]+ ?[A-Z(]", after) else About.THE_PERSON
        )
    return About.MAYBE_THE_PERSON if describes_a_person else About.SOMETHING_ELSE


def _as_what_they_have(table: WordTable, before: str, after: str) -> About:
    is_whole = _PHRASE_ENDS.match(after) or _ACTS.match(after)
    if owner := _OWNS.search(before):
        if owner["anyone"] and _SEVERAL_OWNERS.search(before):
            return About.SOMETHING_ELSE
        # "My epilepsy is mild" is about the person, and "my cancer research" need not be.
        return About.THE_PERSON if is_whole and not owner["anyone"] else About.MAYBE_THE_PERSON
    if table.said_with == "my" or not _PHRASE_ENDS.match(after):
        return About.SOMETHING_ELSE
    if said := _HAS.search(before):
        return About.MAYBE_THE_PERSON if said["anyone"] or said["negated"] else About.THE_PERSON
    return About.THE_PERSON if table.may_stand_alone and _STANDS_ALONE.search(before) else About.SOMETHING_ELSE


def _as_a_member(words: str, before: str, after: str) -> About:
    """A club's name may be about the person. It surely is if they took part, and the club has a counterpart."""
    is_alone = _ENDS_ITS_CELL.match(after) and _STANDS_ALONE.search(before)
    if is_alone or _ONE_OF_THEM.search(before) or after.startswith(" like me"):
        return About.MAYBE_THE_PERSON
    if not (_GROUP_AFTER.match(after) or _GROUP_BEFORE.search(before)):
        return About.SOMETHING_ELSE
    clause = f"{_ENDS_A_CLAUSE.split(before)[-1]} {_ENDS_A_CLAUSE.split(after)[0]}"
    if _TAUGHT.search(clause) and not _TOOK_PART.search(clause):
        return About.SOMETHING_ELSE
    took_part = _TOOK_PART.search(clause) and not _HELPED.search(clause)
    has_a_counterpart = words.endswith(("'s", "’s", "'", "’"))
    return About.THE_PERSON if took_part and has_a_counterpart else About.MAYBE_THE_PERSON


def _is_in_a_proper_name(words: str, before: str, after: str) -> bool:
    """Return whether it is part of a title, a brand or an employer, and not of a club that the person may belong to."""
    if not (words[0].isupper() and words[1].islower()):
        return False
    is_joined = _CAPITALISED_BEFORE.search(before[-30:]) or _CAPITALISED_AFTER.match(after)
    is_listed = _IN_A_LIST_OF_NAMES.match(after) and re.search(r"[a-z],? \Z", before[-3:])
    is_of_a_group = _GROUP_AFTER.match(after) or _GROUP_BEFORE.search(before)
    return (
        bool(is_joined or is_listed) and not is_of_a_group and not words.lower().startswith(("sorority", "fraternity"))
    )
