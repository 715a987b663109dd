"""A source's `path`: a glob that may hold `{date}`, `{date:%Y/%m/%d}` and `{field}` captures."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cache

from lakemint.names import bronze_name

_DATE = re.compile(r"\{date(?::([^{}]+))?\}")
_TOKEN = re.compile(r"(\*\*/|\*\*|\*|\?|\[[^\]/]+\]|\{[^{}]*\})")
_WILDCARDS = {"**/": "(?:.+/)?", "**": ".+", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Glob:
    """A pattern for one date: the deepest folder with no wildcard, and what names below it must match."""

    folder: str
    names: re.Pattern[str]
    depth: int | None
    exact_name: str | None


@cache
def is_dated(pattern: str) -> bool:
    return bool(_DATE.search(pattern))


def with_date(pattern: str, day: date) -> str:
    return _DATE.sub(lambda match: day.strftime(match[1] or "%Y-%m-%d"), pattern)


def glob_for(pattern: str, day: date) -> Glob:
    text = with_date(pattern + "*" if pattern.endswith("/") else pattern, day)
    wildcard = _TOKEN.search(text)
    cut = text.rfind("/", 0, wildcard.start() if wildcard else len(text)) + 1
    folder, rest = text[:cut], text[cut:]
    captured: set[str] = set()
    parts = [_regex(part, captured) if i % 2 else re.escape(part) for i, part in enumerate(_TOKEN.split(rest))]
    # Tills and Windows tools write `.JSON` as readily as `.json`.
    names = re.compile("".join(parts), re.IGNORECASE | re.DOTALL)
    return Glob(folder, names, None if "**" in rest else rest.count("/"), None if wildcard else rest)


def _regex(token: str, captured: set[str]) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("["):
        members = re.sub(r"[\[\\^&~|]", r"\\\g<0>", token[1:-1])
        return f"[^{members[1:]}]" if members[0] == "!" else f"[{members}]"
    name = token[1:-1]
    if not name.isidentifier() or name != bronze_name(name):
        raise ValueError(f"`{token}` must be {{date}}, {{date:FORMAT}} or a lower-case field name such as {{till}}")
    if name in captured:
        return f"(?P={name})"
    captured.add(name)
    return f"(?P<{name}>[^/]+?)"


def check_pattern(pattern: str) -> str:
    try:
        glob_for(pattern, date(2000, 1, 1))
    except re.error as error:
        raise ValueError(f"bad pattern: {error}") from None
    return pattern
