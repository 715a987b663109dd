"""Objects that are written alike are not parsed one by one. The result must be the same as if they were."""

import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.reading import read_all, read_one
from lakemint.formats import json_elements, json_field, json_fields, json_layouts, json_records, limits

STRINGS = [b'""', b'"x"', b'"null"', b'"a,\\"b\\":"', b'"\\\\"', b'"\\u00e9\\n"', '"é😀"'.encode(), b'"{[1, 2"']
SCALARS = [b"0", b"12.50", b"-1E9", b"1" * 25, b"true", b"false", b"null"]
BROKEN = [
    b"007",
    b"",
    b"1,2",
    b"nul",
    b" 1",
    b"[1",
    b"1}",
    b'"\xff"',
    b'"\t"',
    b'"\\x"',
    b'"\\ud800"',
    b'"\\"',
    b'"',
    b"{}",
]
SHAPES = [
    b'{"a":$,"b":$}',
    b'{"b":$,"a":$}',
    b'{"a":$,"c":#}',
    b'{"a":#,"b":#,"c":$}',
    b'{ "a" : # ,\t"B b": $ }',
    b'{"a":{"x":#,"y":[$,$]},"b":[#],"c":[],"\\u00e9\\"":#}',
    b'{"a":[{"x":$},{"x":#}],"b":[#,#]}',
    b'{"a":$,"A":$}',
    b'{"a":$,"%":$}',
    b"[$,$,$,$]",
]


@st.composite
def lines(draw, shapes):
    line = b""
    for byte in draw(st.sampled_from(shapes)):
        usual = {ord("$"): STRINGS, ord("#"): SCALARS}.get(byte)
        line += draw(st.sampled_from(usual * 12 + STRINGS + SCALARS + BROKEN)) if usual else bytes([byte])
    if draw(st.integers(0, 7)) == 7:
        at = draw(st.integers(0, len(line)))
        line = (
            line[:at]
            + draw(st.sampled_from([b"", b" ", b'"', b"\\", b"}", b"z"]))
            + line[at + draw(st.integers(0, 1)) :]
        )
    return line


def read_with(fewest_quotes, content):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_layouts, "FEWEST_QUOTES", fewest_quotes)
        result = read_one("a.json", content)
    return result.rows, result.file.fields, result.file.records, result.file.problem


@settings(max_examples=100, deadline=None)
@given(
    st.lists(st.sampled_from(SHAPES), min_size=1, max_size=3).flatmap(lambda own: st.lists(lines(own), min_size=3)),
    st.sampled_from([b"\n", b"\r\n", b" \n\n "]),
)
def test_agrees_with_parsing_each(records, line_end):
    content = line_end.join(records)
    assert read_with(1, content) == read_with(1 << 30, content)


def test_only_the_odd_records_of_a_file_are_parsed_one_by_one(monkeypatch):
    parse_each, parsed = json_records._parse_each, []
    monkeypatch.setattr(json_records, "_parse_each", lambda own, total: parse_each(parsed.extend(own) or own, total))
    records = [{"id": n, "note": f'é"{n}' if n % 3 else None, "at": {"x": [n]}} for n in range(6000)]
    sent = [json.dumps(record) for record in records]
    sent[7], sent[4000] = sent[7][:-9], sent[4000].replace("note", "ID")

    result = read_one("a.json", "\n".join(sent))

    assert parsed == [sent[7].encode(), sent[4000].encode()]
    assert list(result.errors) == [8, 4001]
    expected = [{"id": str(r["id"]), "note": r["note"], "at": json.dumps(r["at"])} for r in records]
    del expected[4000], expected[7]
    assert [{"note": None} | row for row in result.values] == expected


def test_one_record_with_too_many_fields_spoils_no_others():
    sound = [json.dumps({"id": number, "note": "x"}) for number in range(2000)]
    wide = json.dumps({f"a_long_name_{number}": 1 for number in range(limits.COLUMNS + 1)})

    first, second, third = read_all({"a.json": "\n".join(sound), "b.json": f"{wide}\n{sound[0]}", "c.json": sound[0]})
    assert (len(first.values), len(third.values)) == (2000, 1)
    assert "more than the limit" in second.file.problem

    elements = json_elements(pa.array([f"[{text}]" for text in (*sound, wide)]))
    assert elements["_parent"].filter(elements["_has_errors"]).to_pylist() == [2000]


@settings(max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(SHAPES), min_size=1, max_size=2).flatmap(lambda own: st.lists(lines(own) | st.none())))
def test_paths_dug_together_agree_with_parsing_each(texts):
    column = pa.array([text and text.decode(errors="replace") for text in texts], pa.string())
    paths = [("a",), ("a", "x"), ("a", "y", "1"), ("a", "0", "x"), ("b",), ("1",)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_layouts, "FEWEST_QUOTES", 1)
        together = json_fields(column, paths)
    assert together == {path: json_field(column, path) for path in paths}
