"""Finds the element that holds an XML file's records."""

from dataclasses import dataclass, field

from lakemint.formats import limits
from lakemint.formats.header import declared
from lakemint.formats.source import UnreadableError
from lakemint.formats.xml_parser import data_attributes, feeder, local_name


def unclear_records() -> UnreadableError:
    return UnreadableError("it is not clear which of its elements are the records. Set `record_tag` to their name.")


@dataclass
class _Shape:
    """What the elements at one path look like."""

    count: int = 0
    attributes: set[str] = field(default_factory=set)
    children: dict[str, "_Shape"] = field(default_factory=dict)

    def repeats(self) -> bool:
        return self.count > 1 or any(child.repeats() for child in self.children.values())


class _Survey:
    text = None

    def __init__(self) -> None:
        self.open = [_Shape(1)]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        siblings = self.open[-1].children
        if not (shape := siblings.get(tag) or siblings.get(tag := local_name(tag))):
            limits.check_nesting(len(self.open))
            shape = siblings[tag] = _Shape()
        shape.count += 1
        if attributes:
            shape.attributes.update(name for name, _ in data_attributes(attributes))
        self.open.append(shape)

    def end(self, tag: str) -> None:
        self.open.pop()


def record_path(head: bytes, encoding: str | None, expected: frozenset[str]) -> list[str]:
    """The tags from the root down to the records: past each element that only wraps others of one kind."""
    survey = _Survey()
    feeder(survey, encoding)(head)
    path: list[str] = []
    shape = survey.open[0]
    while shape.count == 1 and len(shape.children) == 1:
        [(tag, child)] = shape.children.items()
        is_field = not (child.children or child.attributes or child.count > 1)
        if is_field and path and declared([tag], expected):
            return path
        if declared(list(shape.attributes), expected) > declared([*child.attributes, *child.children], expected):
            return path
        path.append(tag)
        shape = child
    if shape.count > 1 or declared([*shape.attributes, *shape.children], expected):
        return path
    if not shape.children and (len(path) == 1 or not shape.attributes):
        # An empty wrapper. No element has an empty tag, so there are no records.
        return [*path, ""]
    if expected or shape.repeats():
        raise unclear_records()
    return path
