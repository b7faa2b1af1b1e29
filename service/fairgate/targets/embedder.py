"""Embedders: a sentence-transformers model, or none."""

import gc
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from fairgate.common.batching import Batcher
from fairgate.common.errors import EmbedderError
from fairgate.fairness.items import NOT_EMBEDDED, Embedder, Vector
from fairgate.settings import NO_EMBEDDER

# Small turns keep a catalogue upload from holding up requests that need the encoder.
_TEXTS_PER_TURN = 256


def item_text(title: str, features: Sequence[str]) -> str:
    """Return the text that is embedded for an item.

    Example:
        >>> item_text("Heat", ["Crime", "Thriller"])
        'Heat. Crime, Thriller'
    """
    return f"{title}. {', '.join(features)}" if features else title


def open_embedder(name: str, *, leaves_a_core: bool = False) -> Embedder:
    """Return the embedder that the setting EMBEDDER names. No model is loaded until it is used.

    Args:
        name: The name or path of a sentence-transformers model, or `none`.
        leaves_a_core: Whether torch leaves a core to the event loop. `SentenceEmbedder` says why.

    Example:
        embedder = open_embedder("sentence-transformers/all-MiniLM-L6-v2")
        heat, up = await embedder.embed(["Heat", "Up"])
    """
    return NoEmbedder() if name == NO_EMBEDDER else SentenceEmbedder(name, leaves_a_core=leaves_a_core)


class NoEmbedder:
    """Stands in for an embedder where there is none. Its vectors are empty."""

    name = NO_EMBEDDER

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        return [NOT_EMBEDDED] * len(texts)


class SentenceEmbedder:
    """A sentence-transformers model, loaded on first use and run off the event loop.

    Torch's threads wait for each other, so one that shares its core with a busy event loop stalls them all.
    `leaves_a_core` prevents that, for every torch model of the process.
    """

    def __init__(self, name: str, *, leaves_a_core: bool = False) -> None:
        self.name = name
        self._leaves_a_core = leaves_a_core
        self._batcher = Batcher("embedder", self._encode_together)

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), _TEXTS_PER_TURN):
            vectors += await self._batcher.submit(texts[start : start + _TEXTS_PER_TURN])
        return vectors

    def _encode_together(self, jobs: list[Sequence[str]]) -> list[list[Vector]]:
        """Encode the texts of several jobs in one call of the model, and return the vectors of each job."""
        vectors = iter(self._encode(list(chain.from_iterable(jobs))))
        return [list(islice(vectors, len(texts))) for texts in jobs]

    @cached_property
    def _model(self) -> Any:
        try:
            import torch
            from sentence_transformers import SentenceTransformer
            from transformers.utils.logging import disable_progress_bar

            if self._leaves_a_core:
                torch.set_num_threads(max(1, torch.get_num_threads() - 1))
            disable_progress_bar()
            model = SentenceTransformer(self.name)
        except ModuleNotFoundError as error:
            raise EmbedderError("set EMBEDDER=none, or install the `models` extra: pip install '.[models]'") from error
        except (OSError, ValueError) as error:
            raise EmbedderError(f"cannot load the embedder {self.name}: {str(error).splitlines()[0]}") from error
        # Torch brings a great many objects, and every full collection would stop all requests to walk them.
        gc.freeze()
        return model

    def _encode(self, texts: list[str]) -> Vector:
        return np.asarray(self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False), np.float32)
