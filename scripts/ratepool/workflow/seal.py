"""posterior.nc ends with its fit's key and a checksum, so it can be trusted with no other file at hand.

HDF5 readers ignore bytes after the end that the file's header states.
"""

import hashlib
from pathlib import Path

HASH = 64  # bytes in the key, and in the checksum
CHUNK = 2**20
NOTE = "The last 64 bytes of this file are the SHA-256 of all before them."


def seal(path: Path, key: str) -> None:
    with path.open("ab") as file:
        file.write(key.encode())
        file.flush()
        file.write(_checksum(path, file.tell()))


def sealed_key(path: Path) -> str | None:
    """The key of a fit that is just as it was sealed. None for one that is absent, damaged or edited."""
    try:
        with path.open("rb") as file:
            start = file.seek(-2 * HASH, 2)
            key, checksum = file.read(HASH), file.read(HASH)
        return key.decode() if checksum == _checksum(path, start + HASH) else None
    except OSError:
        return None


def written_for(path: Path) -> str | None:
    """The folder under results/ that a part's fit was written to, if it is just as it was sealed."""
    if not sealed_key(path):
        return None
    import h5py  # slow to import

    with h5py.File(path, locking=False) as file:
        return file.attrs.get("folder")


def _checksum(path: Path, length: int) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(min(CHUNK, length - file.tell())):
            digest.update(chunk)
    return digest.hexdigest().encode()
