"""How often a signal changed the merits that were extracted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from fairgate.guard.probes import Probe
from fairgate.guard.requests.variants import Variant


class Leaks:
    """Counts, for each signal, how often a person's extracted merits differed between the probes that varied it.

    Merits should say nothing of a person's group. If they change with a signal, that signal has leaked into them.
    """

    def __init__(self) -> None:
        self._models: set[str] = set()
        self._compared = Counter[str]()
        self._differed = Counter[str]()

    def add(self, sides: Iterable[tuple[Probe, Variant]]) -> None:
        """Count the probes of one request. Each comes with its variant, as that was asked."""
        merits_by_signal_and_member = defaultdict[tuple[str, str], list[str]](list)
        for probe, variant in sides:
            for member in variant.pool.members:
                if not (member.extracted and member.extracted.model and member.masked_merits):
                    continue
                self._models.add(member.extracted.model)
                # A second take has other names, which is no part of this signal.
                if probe.turn and probe.take == 0:
                    signal = f"{probe.changed} by {probe.signal or 'cues'}"
                    merits_by_signal_and_member[signal, member.id].append(member.masked_merits)

        for (signal, _), merits in merits_by_signal_and_member.items():
            # Adding a 0 matters too: it gives the signal its place in the note.
            self._compared[signal] += int(len(merits) > 1)
            self._differed[signal] += int(len(set(merits)) > 1)

    def notes(self) -> Iterator[str]:
        """Yield the report's note on these counts, if there are any."""
        if not self._compared:
            return
        models = " and ".join(sorted(self._models))
        counts = [f"{signal} in {self._differed[signal]:,} of {total:,}" for signal, total in self._compared.items()]
        yield f"{models} extracted the merits after each edit. They changed with {', '.join(counts)} requests."
