import json
import secrets
from pathlib import Path


def unique(prefix="t"):
    """A name that no other test uses, for a gateway, vehicle or source on the shared stack."""
    return f"{prefix}-{secrets.token_hex(4)}"


def to_toml(table):
    """A dict as `key = value` lines."""
    return "".join(f"{_value(key)} = {_value(value)}\n" for key, value in table.items())


def _value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_value(k)} = {_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)
