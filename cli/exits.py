"""Exit statuses."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    TOO_LITTLE_EVIDENCE = 3
    FAILURE = 4
