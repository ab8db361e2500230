"""The file: a zip archive of one JSON document and of aligned, uncompressed .npy arrays."""

import contextlib
import errno
import io
import json
import math
import mmap
import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from .. import _core
from .._inputs import Array
from .._machine import require_memory
from ._protocol import require

_FORMAT, _VERSION, _DOCUMENT = "resemblance", 1, "state.json"
_ALIGNMENT = 64
# A member's header ends with the lengths of its name and of its extra fields.
_HEADER = struct.Struct("<26xHH")
_PADDING_FIELD, _ZIP64_FIELD_BYTES = struct.Struct("<HH"), 20
_PADDING_ID = 0xD935
_SEAL_BYTES = 8
# Short enough to stay in the cache between its checksum and its copy, and to let Ctrl-C in.
_BLOCK_BYTES = 1 << 20
# Mapped arrays of numbers that are larger are not read for their checksums.
_MOST_CHECKED_BYTES = 1 << 16


class NewerFormatError(ValueError):
    pass


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once it is whole and on the disk."""
    target = os.path.realpath(path)
    old = os.stat(target) if os.path.lexists(target) else None
    if not os.path.basename(path) or (old and not stat.S_ISREG(old.st_mode)):
        raise ValueError(f"{path!r} is a folder or a device; give the path of a file")
    # A rename asks only the folder's permission, so it would replace a read-only file.
    if old and not os.access(target, os.W_OK, effective_ids=True):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = os.path.join(os.path.dirname(target), f".resemblance-{os.urandom(8).hex()}.part")
    try:
        with open(draft, "x+b") as file:
            if old:
                _inherit_access(file.fileno(), old)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)


def _inherit_access(descriptor: int, old: os.stat_result) -> None:
    # One at a time, since a group's members may set the group, but only root the owner.
    for owners in (-1, old.st_gid), (old.st_uid, -1):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, *owners)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def write(path: str, document: dict[str, Any], arrays: list[Array]) -> None:
    heading = {"format": _FORMAT, "version": _VERSION, "writer": _core.version}
    text = json.dumps(heading | document, separators=(",", ":"), allow_nan=False)
    with _replacing(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
            for number, array in enumerate(arrays):
                with archive.open(_aligned(f"{number}.npy", file), "w", force_zip64=True) as member:
                    _write_array(member, array)
            archive.comment = bytes(_SEAL_BYTES)
        seal = _seal(file, archive.infolist())
        file.seek(-_SEAL_BYTES, os.SEEK_END)
        file.write(seal)


def _aligned(name: str, file: BinaryIO) -> zipfile.ZipInfo:
    """The header of the next member, padded so that its contents are aligned."""
    info = zipfile.ZipInfo(name)
    end = file.tell() + _HEADER.size + len(name) + _PADDING_FIELD.size + _ZIP64_FIELD_BYTES
    info.extra = _PADDING_FIELD.pack(_PADDING_ID, -end % _ALIGNMENT) + bytes(-end % _ALIGNMENT)
    return info


def _write_array(member: Any, array: Array) -> None:
    # NumPy's own `write_array` would copy each block.
    header = npy.header_data_from_array_1_0(array)
    npy.write_array_header_1_0(member, header)
    contents = array.ravel("F" if header["fortran_order"] else "C").view(np.uint8)
    for start in range(0, len(contents), _BLOCK_BYTES):
        member.write(contents[start : start + _BLOCK_BYTES].data)


def _start_of(file: BinaryIO, info: zipfile.ZipInfo) -> int:
    file.seek(info.header_offset)
    return info.header_offset + _HEADER.size + sum(_HEADER.unpack(file.read(_HEADER.size)))


def _seal(file: BinaryIO, members: list[zipfile.ZipInfo]) -> bytes:
    """The checksum of the bytes that no member's own covers: all headers, and the directory."""
    checksum = end = 0
    size = file.seek(0, os.SEEK_END) - _SEAL_BYTES
    for start, length in [*((_start_of(file, m), m.file_size) for m in members), (size, 0)]:
        require(end <= start <= size, "its members overlap")
        file.seek(end)
        checksum, end = zlib.crc32(file.read(start - end), checksum), start + length
    return b"%08x" % checksum


def read(file: BinaryIO, mapped: bool) -> tuple[dict[str, Any], list[Array]]:
    with zipfile.ZipFile(file) as archive:
        document, members = json.loads(archive.read(_DOCUMENT)), archive.infolist()
    require(document["format"] == _FORMAT, "it has another format")
    if document["version"] > _VERSION:
        raise NewerFormatError(
            f"has version {document['version']} of the format, but this release reads up to "
            f"{_VERSION}; install resemblance {document.get('writer')} or newer"
        )
    require(archive.comment == _seal(file, members), "the checksum of its headers is wrong")
    if mapped:
        pages = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        return document, [_mapped(pages, _start_of(file, info), info) for info in members[1:]]
    require_memory(sum(info.file_size for info in members), "loading the file", "pass mmap=True")
    return document, [_copied(file, info) for info in members[1:]]


def _copied(file: Any, info: zipfile.ZipInfo) -> Array:
    room = np.empty(info.file_size + _ALIGNMENT, np.uint8)
    contents, checksum = room[-room.ctypes.data % _ALIGNMENT :][: info.file_size], 0
    file.seek(_start_of(file, info))
    for start in range(0, len(contents), _BLOCK_BYTES):
        block = contents[start : start + _BLOCK_BYTES].data
        checksum = zlib.crc32(block[: file.readinto(block)], checksum)
    _require_checksum(checksum, info)
    return _as_array(contents)


def _mapped(pages: Array, start: int, info: zipfile.ZipInfo) -> Array:
    contents = pages[start : start + info.file_size]
    array = _as_array(contents)
    if len(contents) <= _MOST_CHECKED_BYTES or array.dtype.kind not in "biuf":
        _require_checksum(zlib.crc32(contents.data), info)
    return array


def _require_checksum(checksum: int, info: zipfile.ZipInfo) -> None:
    require(checksum == info.CRC, f"the checksum of {info.filename} is wrong")


def _as_array(contents: Array) -> Array:
    """A view of the array in a .npy member."""
    head = io.BytesIO(contents[:4096].tobytes())
    require(npy.read_magic(head) == (1, 0), "an array has an unknown format")
    shape, by_column, dtype = npy.read_array_header_1_0(head)
    cells = contents[head.tell() :]
    require(not dtype.hasobject, "an array holds Python objects")
    require(len(cells) == math.prod(shape) * dtype.itemsize, "an array has the wrong length")
    array: Array = np.ndarray(shape, dtype, cells, order="F" if by_column else "C")
    return np.require(array, dtype.newbyteorder("="), "A")
