"""The tables in a file, a folder, a zip archive or at an address."""

import http.client
import io
import tempfile
import urllib.parse
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from humor_audit.data.tables import FORMATS
from humor_audit.errors import InputError, first_line

MAX_BYTES = 2**28
TIMEOUT_SECONDS = 60


@contextmanager
def table_files(source: str) -> Iterator[dict[str, Path]]:
    """Each file that may be a table, by the name to show. Unpacked files last as long as the block."""
    with tempfile.TemporaryDirectory() as scratch:
        if source.lower().startswith(("http://", "https://")):
            content = _download(source)
            suffix = PurePosixPath(urllib.parse.urlsplit(source).path).suffix.lower()
            if suffix != ".xlsx" and zipfile.is_zipfile(io.BytesIO(content)):
                yield _unpack(io.BytesIO(content), source, Path(scratch))
            else:
                path = Path(scratch) / f"download{suffix if suffix in FORMATS else '.csv'}"
                path.write_bytes(content)
                yield {source: path}
        elif Path(source).is_dir():
            yield {str(path): path for path in sorted(Path(source).iterdir()) if _is_table(path.name)}
        elif not Path(source).is_file():
            raise InputError(f"{source} is no file, folder or http(s) address. Check the path.")
        elif Path(source).suffix.lower() == ".zip":
            yield _unpack(Path(source), source, Path(scratch))
        else:
            yield {source: Path(source)}


def _is_table(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in FORMATS and not path.name.startswith(".")


def _download(address: str) -> bytes:
    try:
        with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            content, lacking = response.read(MAX_BYTES + 1), response.length
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(
            f"{address} cannot be fetched ({first_line(error)}). Download it, and name the file."
        ) from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{address} is larger than {MAX_BYTES >> 20} MiB. Download it, and name the file.")
    if lacking:
        raise InputError(f"The download of {address} broke off. Try again.")
    return content


def _unpack(archive: Path | io.BytesIO, source: str, folder: Path) -> dict[str, Path]:
    """Members are saved under numbers, so a name in the archive never becomes a path."""
    found = {}
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [member for member in opened.infolist() if _is_table(member.filename)]
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise InputError(f"{source} holds over {MAX_BYTES >> 20} MiB. Unpack it, and name the files.")
            for number, member in enumerate(sorted(members, key=lambda member: member.filename)):
                path = folder / f"{number}{PurePosixPath(member.filename).suffix}"
                path.write_bytes(opened.read(member))
                found[f"{source}: {member.filename}"] = path
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{source} cannot be read as a zip archive: {first_line(error)}") from error
    return found
