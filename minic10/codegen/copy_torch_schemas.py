"""Prints ops/torch_schemas.txt from the installed torch: copy_torch_schemas.py >ops/torch_schemas.txt.

The table is kept in the repository, so that building minic10 needs no torch.
"""

from __future__ import annotations

import re
import sysconfig
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from torch_schemas import parse

DECLARATIONS = Path(sysconfig.get_path("purelib")) / "torchgen/packaged/ATen/native/native_functions.yaml"

# Private, but extensions call them for want of a public form.
PRIVATE_BUT_USED = {
    "_empty_affine_quantized",
    "_make_per_tensor_quantized_tensor",
    "_conj",
    "_unique",
    "_unique2",
    "_softmax",
    "_log_softmax",
    "_softmax_backward_data",
    "_log_softmax_backward_data",
    "_indices",
    "_values",
    "_nnz",
    "_sparse_coo_tensor_unsafe",
    "_unsafe_view",
    "_adaptive_avg_pool2d",
    "_cdist_forward",
    "_convolution",
    "_convert_indices_from_coo_to_csr",
    "_convert_indices_from_csr_to_coo",
    "_embedding_bag",
    "_fft_c2c",
    "_fft_c2r",
    "_fft_r2c",
    "_foreach_add",
    "_foreach_add_",
    "_foreach_addcdiv_",
    "_foreach_addcmul_",
    "_foreach_copy_",
    "_foreach_div_",
    "_foreach_mul",
    "_foreach_mul_",
    "_foreach_norm",
    "_foreach_sqrt",
    "_foreach_zero_",
    "_index_put_impl_",
    "_int_mm",
    "_sparse_mm",
    "_standard_gamma",
    "_to_copy",
    "_upsample_bicubic2d_aa",
    "_upsample_bilinear2d_aa",
    "_upsample_nearest_exact1d",
    "_upsample_nearest_exact2d",
    "_upsample_nearest_exact3d",
    "_weight_norm",
}
# For one vendor's library or kernel, or for torch's compiler.
INTERNAL = re.compile(
    r"^(cudnn|miopen|mkldnn|fbgemm|mps|slow_conv|thnn|quantized_|fused_|sym_|choose_qparams)"
    r"|(?<!^index)(?<!^narrow)(?<!^_to)_copy$|_overrideable$|_functional$|^lstm_mps|^batch_norm_"
)
# Tensor.h defines these, or they read what only a symbolic tensor has.
WRITTEN_BY_HAND = {
    "size",
    "stride",
    "result_type",
    "promote_types",
    "can_cast",
    "is_same_size",
    "set_data",
    "is_pinned",
    "mT",
}


def entries() -> Iterator[dict[str, str]]:
    for block in DECLARATIONS.read_text().split("\n- ")[1:]:
        yield dict(re.findall(r"^ {0,2}(\w+): *([^#\n]*?) *(?:#.*)?$", block, re.MULTILINE))


def lines() -> Iterator[str]:
    release = version("torch").partition("+")[0]
    yield f"# The operators of torch {release}, from codegen/copy_torch_schemas.py."
    yield "# Before each schema: f for a function, m for a method, then the arguments with no default in C++."
    for entry in entries():
        name = re.split(r"[.(]", entry["func"])[0]
        private = name.startswith("_") and not name.startswith("__") and name not in PRIVATE_BUT_USED
        if (
            private
            or INTERNAL.search(name.rstrip("_"))
            or name in WRITTEN_BY_HAND
            or "manual_cpp_binding" in entry
        ):
            continue
        variants = "".join(sorted(word[0] for word in entry.get("variants", "function").split(", ")))
        line = " ".join(
            [variants, *re.findall(r"\w+", entry.get("cpp_no_default_args", "")), "|", entry["func"]]
        )
        if parse(line).has_cpp_types:
            yield line


if __name__ == "__main__":
    print("\n".join(lines()))
