from __future__ import annotations

import enum


class dtype(enum.Enum):
    """An element type. The values are those of ScalarType in C++."""

    uint8 = 0
    int8 = 1
    int16 = short = 2
    int32 = int = 3
    int64 = long = 4
    float16 = half = 5
    float32 = float = 6
    float64 = double = 7
    bool = 11
    bfloat16 = 15

    def __repr__(self) -> str:
        return f"minic10.{self.name}"

    __str__ = __repr__
