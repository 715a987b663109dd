"""Python values as bronze text, for the libraries that give no Arrow."""

import base64
import json
from datetime import date, time, timedelta
from decimal import Decimal


def value_text(value: object) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case float() if value == 0 or 1e-6 <= abs(value) < 1e21:
            text = repr(value)
            return f"{Decimal(text).normalize():f}" if "e" in text else text.removesuffix(".0")
        case Decimal():
            return f"{value:f}"
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"PT{value_text(value.total_seconds())}S"
        case bytes():
            return base64.b64encode(value).decode()
        case list() | dict():
            return json.dumps(value, default=value_text, ensure_ascii=False, separators=(",", ":"))
        case _:
            return str(value)
