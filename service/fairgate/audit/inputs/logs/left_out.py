"""The rows of a log that play no part in an audit, and what a report says of them."""

from collections import defaultdict
from collections.abc import Iterator

from fairgate.audit.evidence.losses import MOST_LOST
from fairgate.audit.inputs.lines import Line, Lines
from fairgate.audit.inputs.logs.losses import NotWhole
from fairgate.audit.inputs.logs.rows import as_object
from fairgate.audit.report.wording import counted
from fairgate.audit.results import Caveat
from fairgate.common.errors import Invalid

_CAUSES_NAMED = 5
_WRITTEN_BY_A_TEAM = ("fairgate", "profile", "served")
_MEND_THE_ROWS = "Mend the rows that were left out. `fairgate show FILE` says what is wrong with each"


def may_be_left_out(line: Line, fault: Invalid, lines: Lines) -> bool:
    """Return whether a fault is that of a program which logged the line. What a team has written, it can mend."""
    cause = fault.__cause__
    if isinstance(cause, NotWhole):
        return True
    if isinstance(cause, Invalid) and str(cause.field).endswith("merits"):
        return False
    row = as_object(line.text)
    return row.keys().isdisjoint(_WRITTEN_BY_A_TEAM) and lines.are_logs()


class LeftOutRows:
    """Rows by their numbers, so that reading a file again counts none twice.

    Attributes:
        without_chat: Those that asked no model for an answer, such as embeddings.
        faults: For each that cannot be asked as it was, the error that `refused_at` raised for it.
    """

    def __init__(self) -> None:
        self.without_chat: set[int] = set()
        self.faults: dict[int, Invalid] = {}

    def notes(self) -> Iterator[str]:
        if self.without_chat:
            yield f"The log has {counted(len(self.without_chat), 'row')} with no chat, which played no part."

    def caveats(self, kept: int) -> Iterator[Caveat]:
        """Yield one for each cause. If many rows were left out beside those `kept`, they block a clearance."""
        total = kept + len(self.faults)
        are_many = len(self.faults) > MOST_LOST * total
        faults_by_step = defaultdict[str, list[Invalid]](list)
        for fault in self.faults.values():
            cause = fault.__cause__
            faults_by_step[cause.step if isinstance(cause, NotWhole) else _MEND_THE_ROWS].append(fault)
        for step, faults in sorted(faults_by_step.items(), key=lambda entry: -len(entry[1]))[:_CAUSES_NAMED]:
            which = "was left out:" if len(faults) == 1 else "were left out, such as"
            text = f"{len(faults):,} of the log's {total:,} requests {which} {faults[0].without_quote.rstrip('.')}"
            yield Caveat(text, "undecided" if are_many else None, step)
