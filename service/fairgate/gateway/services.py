from dataclasses import dataclass

from fairgate.backbones.base import Backbone
from fairgate.batching import Batcher
from fairgate.catalogue.embedder import Embedder
from fairgate.gateway.asking import Asker
from fairgate.gateway.recommender import Recommender
from fairgate.gateway.registry import Registry
from fairgate.gateway.vectors import RequestVectors
from fairgate.records import Receipt
from fairgate.settings import Settings
from fairgate.state.base import LiveState
from fairgate.store import records
from fairgate.store.database import Database


@dataclass
class Services:
    """The seams that a gateway or a worker is given, and what both build on them."""

    settings: Settings
    database: Database
    state: LiveState
    backbone: Backbone
    embedder: Embedder

    def __post_init__(self) -> None:
        self.registry = Registry(self.database, self.state)
        self.vectors = RequestVectors(self.embedder)
        self.asker = Asker(self.backbone, self.embedder, self.settings.backbone_deadline_s)
        self.recommender = Recommender(self.asker, self.state)
        self.stored_receipts = Batcher("receipts", self._read_receipts)

    def _read_receipts(self, asked: list[tuple[str, str]]) -> list[Receipt | None]:
        with self.database.transaction() as connection:
            return records.receipts(connection, asked, self.settings.request_id_ttl_s)

    async def close(self) -> None:
        await self.backbone.close()
        await self.state.close()
        self.stored_receipts.close()
        self.database.close()
