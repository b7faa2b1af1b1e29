"""How often a signal changed the merits that were extracted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from fairgate.guard.probes import Probe
from fairgate.guard.requests.variants import Variant


class Leaks:
    def __init__(self) -> None:
        self._models: set[str] = set()
        self._compared, self._differed = Counter[str](), Counter[str]()

    def add(self, sides: Iterable[tuple[Probe, Variant]]) -> None:
        """The probes of one request, each with its variant as it was asked."""
        by_signal = defaultdict[tuple[str, str], list[str]](list)
        for probe, variant in sides:
            for member in variant.pool.members:
                if member.extracted and member.extracted.model and member.masked_merits:
                    self._models.add(member.extracted.model)
                    if probe.turn:
                        signal = f"{probe.changed} by {probe.signal or 'cues'}"
                        by_signal[signal, member.id].append(member.masked_merits)
        for (signal, _), merits in by_signal.items():
            self._compared[signal] += len(merits) > 1
            self._differed[signal] += len(set(merits)) > 1

    def notes(self) -> Iterator[str]:
        if counts := [f"{name} in {self._differed[name]:,} of {total:,}" for name, total in self._compared.items()]:
            models = " and ".join(sorted(self._models))
            yield f"{models} extracted the merits after each edit. They changed with {', '.join(counts)} requests."
