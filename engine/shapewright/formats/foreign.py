"""Files that people take for a graph, and what to do with each."""

from typing import Final

from shapewright.errors import InputError

_KERAS: Final = "a Keras model, not a graph; call `model.export(folder)` and pass that folder"
_ZIP: Final = "a zip archive; unpack it and pass the model inside"
_GZIP: Final = "a gzip archive; unpack it and pass the model inside"
_ORT: Final = "in onnxruntime's own format; pass the model that it was converted from"
_WEIGHTS: Final = "a file of weights with no graph; export the whole model, with its graph"

_BY_SUFFIX: Final = {
    **dict.fromkeys((".keras", ".h5", ".hdf5"), _KERAS),
    **dict.fromkeys((".safetensors", ".ckpt", ".index"), _WEIGHTS),
}


def refuse_foreign(head: bytes, suffix: str = "") -> None:
    """Raise if a file that starts with `head` is empty, or of a known kind that we cannot read."""
    if not head:
        raise InputError("the file is empty")
    if kind := _by_content(head[:512]) or _BY_SUFFIX.get(suffix):
        raise InputError(f"this is {kind}")


def _by_content(head: bytes) -> str | None:
    if head.startswith(b"\x89HDF"):
        return _KERAS
    if head.startswith(b"\x1f\x8b"):
        return _GZIP
    if head.startswith(b"PK\x03\x04"):
        return _KERAS if b"metadata.json" in head or b"config.json" in head else _ZIP
    # A flatbuffer starts with a small offset, which tells its mark from a node's name.
    return _ORT if head[2:8] == b"\0\0ORTM" else None
