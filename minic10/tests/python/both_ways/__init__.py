"""Uses of tests/fixtures/both_ways.cpp. Each gets one of its builds, and must come out the same for both."""

from . import by_hand, elements, gradients, memory, reach, state, transforms
from .support import CASES, outcome

__all__ = ["CASES", "by_hand", "elements", "gradients", "memory", "outcome", "reach", "state", "transforms"]
