"""Reading data files, with errors that name the file and the line."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fairgate.common import files
from fairgate_client.errors import DataError

_MOST_UNPACKED_GB = 8


@contextmanager
def as_folder(source: Path) -> Iterator[Path]:
    """A zip file is unpacked for as long as it is read."""
    if source.suffix.lower() != ".zip" or source.is_dir():
        yield source
        return
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, source.stem)
        try:
            with zipfile.ZipFile(source) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_GB * 10**9:
                    raise DataError(f"{source} holds more than {_MOST_UNPACKED_GB} GB: unpack it yourself")
                archive.extractall(folder)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise DataError(f"cannot unpack {source}: {getattr(error, 'strerror', None) or error}") from error
        # macOS adds a folder of its own.
        inside = [path for path in folder.glob("[!.]*") if path.name != "__MACOSX"]
        yield inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


numbered_lines = partial(files.numbered_lines, refusal=DataError)


def filled_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[tuple[int, str]]:
    return ((number, text) for number, line in numbered_lines(path, encoding) if (text := line.strip()))
