"""Turns landed files into bronze records: Arrow tables of text, exactly as it was sent."""

from lakemint.formats.delivery import FORMATS
from lakemint.formats.json_columns import json_elements, json_field, json_fields
from lakemint.formats.reader import read
from lakemint.formats.source import ReadOptions, SourceFile

__all__ = ["FORMATS", "ReadOptions", "SourceFile", "json_elements", "json_field", "json_fields", "read"]
