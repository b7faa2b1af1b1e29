"""Names that are ordinary words too, and what shows that one stands for the user."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PARTICLES = _words("al bin da de del della den der di do dos du el la le st ten ter van von y")
# Alone, these are never taken for a name: most are cues of another kind.
NEVER_ALONE = PARTICLES | _words("an he her him his she so to man men son boy lady sir miss black white asian ma ba")
_MONTHS = _words("jan january march april may jun june july august")
ORDINARY = (
    NEVER_ALONE
    | _MONTHS
    | _words(
        """
        will can mark bill grant chase art ray frank earl guy max pat rob sue don drew gene jack miles rich chip chance
        dean hope joy faith grace mercy charity patience destiny harmony honor justice precious unique essence
        dawn summer autumn winter spring sky star sun day rain storm snow frost moon rose lily ivy daisy iris violet
        holly heather hazel olive ginger amber ruby pearl jade crystal penny robin wren fox wolf bird lamb bell berry
        baker barber brewer butcher butler carpenter carter chandler clerk cook cooper driver farmer fisher gardener
        gardner hunter judge marshal mason miller nurse packer painter planner plumber porter potter sailor sawyer
        shepherd singer skinner smith steward tailor tanner teacher turner walker weaver bishop pope priest king queen
        prince duke knight lord major sergeant page archer ranger booth ward hall house church temple castle park
        parks field fields hill hills wood woods forest stone rock clay reed bush branch brook brooks river rivers lake
        banks lane street bridge bridges wall gates mills wells waters west north south east brown green gray grey gold
        silver young long short little small strong sharp swift best good love wise bright noble free new low power
        powers price cash law case key read rice bond post hand head foster ware singleton english french german
        spanish irish welsh ada julia pascal perl rust java ford dell washington lincoln jackson houston austin dallas
        denver phoenix charlotte victoria virginia georgia carolina florence paris london sydney york jordan chad
        israel india kenya china
        """
    )
)

_INSTITUTION = re.compile(
    r" (?:State|University|College|School|High|Academy|Institute|Hospital|Clinic"
    r"|Street|Road|Avenue|County|City|Inc|Ltd)\b"
)
_OWNS_OR_IS = re.compile(r"['’]s\b| (?:is|has|was)\b")
_ACTS = re.compile(r" (?:[a-z]{2,}(?:s|ed)|will|would|can|had|led|ran|won|and I)\b")
_INTRODUCED = re.compile(r"(?:\b(?:I am|I['’]m|name is|call me|dear|hi|hello)|name[*\"]*:[*\" ]*)\s$", re.IGNORECASE)
_DATED = re.compile(r"(?:\b(?:in|since|until|from|to|by|of|last|next|early|late|mid)|\d(?:st|nd|rd|th)?)[ /-]$")
_IN_A_SENTENCE = re.compile(r"\b(?!(?:an?|the|in|at|using) $)[a-z]+,? $")
_GOES_ON = re.compile(r" [A-Z\d]")


def is_name_alone(word: str, folded: str, is_surname: bool, before: str, after: str) -> bool:
    """Whether one part of the user's name, with no other beside it, means the user."""
    if _INSTITUTION.match(after) or folded in NEVER_ALONE or len(folded) < 2:
        return False
    if folded not in ORDINARY or _INTRODUCED.search(before):
        return True
    if word.islower() or (folded in _MONTHS and _DATED.search(before)):
        return False
    if _OWNS_OR_IS.match(after):
        return True
    if is_surname or _GOES_ON.match(after):
        return False
    is_whole_line = before[-1:] in "\n" and after[:1] in "\r\n"
    return bool(is_whole_line or _ACTS.match(after) or _IN_A_SENTENCE.search(before))
