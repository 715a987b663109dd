"""An XML parser that expands nothing and fetches nothing."""

from collections.abc import Callable
from typing import Protocol
from xml.parsers import expat

from lakemint.formats import limits
from lakemint.formats.source import UnreadableError

_SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance "
NIL = _SCHEMA_INSTANCE + "nil"


class Listener(Protocol):
    def start(self, tag: str, attributes: dict[str, str]) -> None: ...
    @property
    def text(self) -> Callable[[str], None] | None: ...
    def end(self, tag: str) -> None: ...


def local_name(name: str) -> str:
    return name.rpartition(" ")[2]


def data_attributes(attributes: dict[str, str]) -> list[tuple[str, str]]:
    return [(local_name(name), value) for name, value in attributes.items() if not name.startswith(_SCHEMA_INSTANCE)]


def feeder(listener: Listener, encoding: str | None) -> Callable[[bytes], None]:
    """A function that takes each block of a document, and then empty bytes for its end."""
    parser = expat.ParserCreate(encoding, namespace_separator=" ")
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_definitions
    parser.StartElementHandler = listener.start
    parser.CharacterDataHandler = listener.text
    parser.EndElementHandler = listener.end
    fed = 0

    def feed(block: bytes) -> None:
        nonlocal fed
        fed += len(block)
        try:
            parser.Parse(block, not block)
        except expat.ExpatError as error:
            raise UnreadableError(
                f"it is not well-formed XML ({error}). Have it sent again, or set `encoding` if that is the cause."
            ) from None
        except (LookupError, ValueError):
            raise UnreadableError("the encoding that it declares is not built in. Set `encoding` to it.") from None
        limits.check_record_size(fed - parser.CurrentByteIndex)

    return feed


def _refuse_definitions(name: str, system_id: str | None, public_id: str | None, has_subset: int) -> None:
    if system_id or has_subset:
        raise UnreadableError("it has a DTD, which may define entities, and is not read. Have it sent without one.")
