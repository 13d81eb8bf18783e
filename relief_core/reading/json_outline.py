"""How deep and how large JSON is, found before any of it is built."""

import re
from collections.abc import Iterator

import numpy as np

_ESCAPE = re.compile(rb'\\[\\"]')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_BYTES_AT_ONCE = 2**20
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


def outline(json: bytes) -> Iterator[tuple[int, int]]:
    """For each stretch of the text: its greatest depth, and about how many values came so far."""
    marks = np.frombuffer(_ESCAPE.sub(b"", json).translate(None, _NOT_STRUCTURE), np.uint8)
    depth = values = 0
    in_string = False
    for start in range(0, len(marks), _BYTES_AT_ONCE):
        part = marks[start : start + _BYTES_AT_ONCE]
        quoted = np.logical_xor.accumulate(part == ord('"')) ^ in_string
        in_string, part = quoted[-1], part[~quoted]
        steps = _STEPS[part]
        depths = depth + np.cumsum(np.append(0, steps))
        depth, values = depths[-1], values + int((steps > 0).sum() + (part == ord(",")).sum())
        yield int(depths.max()), values


def nesting(json: bytes) -> int:
    return max((depth for depth, _ in outline(json)), default=0)
