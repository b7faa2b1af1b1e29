"""One JSON object a line. Keys, attributes and users' text are never logged, so exceptions appear without messages."""

import logging
import traceback
from datetime import UTC, datetime

import msgspec


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": datetime.fromtimestamp(record.created, UTC), "level": record.levelname.lower()}
        line |= {"message": record.getMessage(), **getattr(record, "fields", {})}
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {"exception": record.exc_info[0].__name__, "frames": [f"{f.filename}:{f.lineno}" for f in frames]}
        return msgspec.json.encode(line).decode()


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("fairgate", "fairgate_worker"):
        logging.getLogger(name).setLevel(logging.INFO)
