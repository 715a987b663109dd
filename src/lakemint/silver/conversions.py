"""SQL that turns text into a typed value, or into NULL if it does not fit exactly.

A plain cast is too forgiving: it rounds `12.505`, and reads `2026-01-05 junk` as a date. So a regular expression
decides what fits, and the cast only sees text on which both engines agree. Common spellings come first, since
the later branches run only for the rows that are left.
"""

from lakemint.names import literal
from lakemint.spec import date_formats
from lakemint.spec.column_types import INTEGER_DIGITS, ColumnType

_EXPONENT = r"[+-]?[0-9](?:\.[0-9]{0,14})?[eE][+-]?[0-9]{1,3}"
_FLOAT = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
_FLOAT_LIMITS = {"float": "3.4028235E38", "double": "1.7976931348623157E308"}
_SPECIAL_FLOATS = {
    "nan": "NaN",
    "inf": "Infinity",
    "infinity": "Infinity",
    "-inf": "-Infinity",
    "-infinity": "-Infinity",
}
_CLOCK = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?"
_BLANKS = " \t\r\n\u00a0"
_LAST_MICROSECOND = 253402300799999999  # of the year 9999


def text_of(value: str, kind: ColumnType) -> str:
    """The text to convert. Empty is NULL in every format, since CSV cannot tell the two apart."""
    return f"nullif({value}, '')" if kind.kind == "string" else f"nullif(btrim({value}, {literal(_BLANKS)}), '')"


def convert(text: str, kind: ColumnType, formats: tuple[str, ...], decimal_mark: str | None) -> str:
    """`text` is a column's name, and is repeated in the result."""
    match kind.kind:
        case "string":
            return text if kind.size is None else _first([(f"length({text}) <= {kind.size}", text)])
        case "boolean":
            truths, lies = "'true', 't', 'yes', 'y', '1'", "'false', 'f', 'no', 'n', '0'"
            return _first([(f"lower({text}) IN ({truths})", "true"), (f"lower({text}) IN ({lies})", "false")])
        case "date" | "timestamp":
            read = _days if kind.kind == "date" else _moments
            # The source's own patterns come first, because `iso` also takes spellings that they may mean otherwise.
            return _first(
                [branch for name in sorted(formats, key=lambda name: name == "iso") for branch in read(text, name)]
            )
    return _number(text, kind, decimal_mark)


def _matches(text: str, pattern: str) -> str:
    # Java's `$` would also match before a final line break.
    return f"{text} RLIKE {literal(f'^(?:{pattern})' + chr(92) + 'z')}"


def _first(branches: list[tuple[str, str]]) -> str:
    return "CASE " + " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches) + " END"


def _number(text: str, kind: ColumnType, decimal_mark: str | None) -> str:
    if decimal_mark == ",":
        grouped = r"[+-]?[0-9]{1,3}(?:[. ][0-9]{3})+(?:,[0-9]*)?"
        # Text with only a point is left unread: `1.5` is no number where the mark is a comma.
        plain = _first([(f"NOT contains({text}, '.') OR {_matches(text, grouped)}", f"translate({text}, ',. ', '.')")])
        return _first([(f"NOT contains({text}, ' ') OR {_matches(text, grouped)}", _first(_plain_number(plain, kind)))])
    # One comma and no point, as in `1,234`, may be either mark. It fits only once the source has said which.
    groups = r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}"
    certain = rf"{groups}\.[0-9]*|[+-]?[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})+,[0-9]{{3}}"
    grouped = rf"{groups}(?:\.[0-9]*)?" if decimal_mark else certain
    ungrouped = _first(_digits(f"replace({text}, ',', '')", kind))
    return _first([*_plain_number(text, kind), (_matches(text, grouped), ungrouped)])


def _plain_number(text: str, kind: ColumnType) -> list[tuple[str, str]]:
    if kind.kind in _FLOAT_LIMITS:
        special = [(f"lower({text}) = '{k}'", f"CAST('{name}' AS {kind.sql})") for k, name in _SPECIAL_FLOATS.items()]
        return [*_digits(text, kind), *special]
    # A double carries 15 digits exactly, which covers the exponents that programs write for everyday numbers.
    double = f"try_cast({text} AS double)"
    scaled = f"try_cast({double} AS decimal(38,{kind.scale}))"
    is_exact = f"abs({double}) < 1E{15 - kind.scale} AND CAST({scaled} AS double) = {double}"
    exponent = (_matches(text, _EXPONENT), _first([(is_exact, f"try_cast({scaled} AS {kind.sql})")]))
    return [*_digits(text, kind), exponent]


def _digits(text: str, kind: ColumnType) -> list[tuple[str, str]]:
    value = f"try_cast({text} AS {kind.sql})"
    if kind.kind in _FLOAT_LIMITS:
        is_finite = f"abs(try_cast({text} AS double)) <= {_FLOAT_LIMITS[kind.kind]}"
        return [(_matches(text, _FLOAT), _first([(is_finite, value)]))]
    if kind.kind in INTEGER_DIGITS:
        return [
            (_matches(text, "[+-]?[0-9]+"), value),
            (_matches(text, r"[+-]?[0-9]+\.0*"), f"try_cast(split_part({text}, '.', 1) AS {kind.sql})"),
        ]
    fraction = f"[0-9]{{0,{kind.scale}}}0*"
    fitting = (
        rf"[+-]?(?:[0-9]+(?:\.{fraction})?|\.{'[0-9]' if kind.scale else '0'}[0-9]{{0,{max(kind.scale - 1, 0)}}}0*)"
    )
    return [(_matches(text, fitting), value)]


def _moments(text: str, name: str) -> list[tuple[str, str]]:
    if name == "iso":
        return [(_matches(text, date_formats.ISO), f"try_cast({text} AS timestamp)"), _respelled(text, _CLOCK)]
    if factor := date_formats.EPOCHS.get(name):
        number = f"try_cast({text} AS bigint)"
        in_range = f"{number} BETWEEN {-(_LAST_MICROSECOND // factor // 5)} AND {_LAST_MICROSECOND // factor}"
        return [(_matches(text, "-?[0-9]{1,18}"), _first([(in_range, f"timestamp_micros({number} * {factor})")]))]
    pattern = date_formats.unpadded(name)
    return [(_matches(text, date_formats.shape(pattern)), f"try_to_timestamp({text}, {literal(pattern)})")]


def _respelled(text: str, clock: str) -> tuple[str, str]:
    """Spellings that can mean only one day: the year first, or the month by name."""
    year, small, word, gap = date_formats.YEAR, "[0-9]{1,2}", "[A-Za-z]{3,9}", "[-/., ]{1,2}"
    days = f"{year}{gap}{small}{gap}{small}|{small}{gap}{word}{gap}{year}|{word}{gap}{small}{gap}{year}"
    words = f"regexp_replace({text}, '{gap}', ' ')"
    time = f"CASE WHEN NOT contains({text}, ':') THEN ' 0:00:00' WHEN {text} LIKE '%:%:%' THEN '' ELSE ':00' END"
    layouts = ("yyyy M d", "d MMM yyyy", "d MMMM yyyy", "MMM d yyyy", "MMMM d yyyy")
    tries = (f"try_to_timestamp(concat({words}, {time}), '{layout} H:mm:ss')" for layout in layouts)
    return _matches(text, f"(?:{days})(?: {clock})?"), f"coalesce({', '.join(tries)})"


def _days(text: str, name: str) -> list[tuple[str, str]]:
    """A time of day would be cut off, so only midnight fits."""
    if name == "iso":
        midnight = rf"{date_formats.YEAR}-[0-9]{{2}}-[0-9]{{2}}(?:[T ]00:00(?::00(?:\.0+)?)?Z?)?"
        condition, moment = _respelled(text, "00?:00(?::00)?")
        return [
            (_matches(text, midnight), f"try_cast(substr({text}, 1, 10) AS date)"),
            (condition, f"CAST({moment} AS date)"),
        ]
    days = [(condition, moment, f"CAST({moment} AS date)") for condition, moment in _moments(text, name)]
    return [(condition, _first([(f"CAST({day} AS timestamp) = {moment}", day)])) for condition, moment, day in days]
