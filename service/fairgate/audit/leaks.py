"""How often a signal changed the merits that were extracted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from fairgate.guard.probes import Probe
from fairgate.guard.variants import Variant


class Leaks:
    def __init__(self) -> None:
        self._models: set[str] = set()
        self._compared, self._differed = Counter[str](), Counter[str]()

    def add(self, sides: Iterable[tuple[Probe, Variant]]) -> None:
        """The probes of one request, each with its variant as it was asked."""
        by_signal = defaultdict[tuple[str, str | None], list[str]](list)
        for probe, variant in sides:
            for one in variant.assessed if variant.extracted else ():
                if one.extracted and one.extracted.model and one.merits:
                    self._models.add(one.extracted.model)
                    if probe.edit:
                        by_signal[f"{probe.changed} by {probe.signal or 'cues'}", one.owner].append(one.merits)
        for (signal, _), merits in by_signal.items():
            self._compared[signal] += len(merits) > 1
            self._differed[signal] += len(set(merits)) > 1

    def notes(self) -> Iterator[str]:
        if counts := [f"{name} in {self._differed[name]:,} of {total:,}" for name, total in self._compared.items()]:
            models = " and ".join(sorted(self._models))
            yield f"{models} extracted the merits after each edit. They changed with {', '.join(counts)} requests."
