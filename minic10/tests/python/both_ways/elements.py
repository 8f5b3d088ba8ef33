"""The types of single elements."""

import hashlib

import torch

from .support import case


@case
def eight_bit_floats(e):
    # Every bfloat16 and its two neighbours: each tie of each format, and the floats beside it.
    bits = torch.arange(-(2**15), 2**15, dtype=torch.int32) << 16
    x = torch.cat([bits, bits + 1, bits | 0xFFFF]).view(torch.float32)
    return [
        (hashlib.sha256(encoded.numpy()).hexdigest(), str(decoded.tolist()), limits.tolist())
        for encoded, decoded, limits in e.float8_codes(x)
    ]


@case
def complex_numbers(e):
    return torch.view_as_real(
        e.complex_functions(torch.tensor([0.5 - 2j, 3 + 0.25j], dtype=torch.complex128))
    )


@case
def narrow_arithmetic(e):
    return e.narrow_arithmetic(1.2345)
