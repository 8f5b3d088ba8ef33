"""The way from C++ to torch.ops.aten, for every operator."""

import collections
import contextlib
import importlib
import os
import re
import runpy
import sys
import warnings
import zlib
from pathlib import Path

import oracle
import pytest
import torch
from operator_cases import CASES, Draw
from torch.utils._python_dispatch import TorchDispatchMode

from minic10 import _names, _toolchain

GENERATED = Path(os.environ["MINIC10_BUILD"]) / "generated"


class PassOn(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return function(*args, **(kwargs or {}))


def with_grad(tensor):
    copy = oracle.on_own_storage(tensor)
    if not copy.is_floating_point():
        return copy
    base = copy._base.requires_grad_().clone()
    return base.as_strided(copy.shape, copy.stride(), copy.storage_offset())


# Plain tensors stay with minic10's kernels, a mode takes torch.ops, and a gradient the quicker binding.
WAYS = {
    "plain": (contextlib.nullcontext, oracle.on_own_storage),
    "mode": (PassOn, oracle.on_own_storage),
    "grad": (contextlib.nullcontext, with_grad),
}


def tensors_in(value):
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if torch.is_tensor(value) else []


def check_form(probe, name, arguments, options, way):
    """Returns whether there was a result to compare."""
    context, prepare = WAYS[way]
    outcomes = []
    for function in (
        oracle.torch_callable(name, name not in _names.FUNCTIONS),
        lambda *given, **named: probe.call_builtin(name, *given, **named),
    ):
        given, named = oracle.mapped((arguments, options), prepare)
        torch.manual_seed(5)
        with context(), contextlib.suppress(KeyError):  # a spelling that only Python has
            outcomes.append(oracle.attempt(function, given, named))
    if len(outcomes) == 1:
        return False
    (theirs, their_error), (ours, our_error) = outcomes
    assert bool(their_error) == bool(our_error), f"torch raised {their_error!r}, and minic10 {our_error!r}"
    if their_error:
        return False
    assert [t.requires_grad for t in tensors_in(ours)] == [t.requires_grad for t in tensors_in(theirs)]
    ours, theirs = oracle.mapped(list(ours) if isinstance(ours, tuple) else ours, torch.Tensor.detach), theirs
    theirs = oracle.mapped(list(theirs) if isinstance(theirs, tuple) else theirs, torch.Tensor.detach)
    oracle.assert_same(
        ours, theirs, values=name not in oracle.UNINITIALISED, scale=name.rstrip("_") in oracle.CANCELLING
    )
    for mine, reference in zip(tensors_in(ours), tensors_in(theirs)):
        assert not mine.numel() or oracle.steps(mine) == oracle.steps(reference), "the strides differ"
    return True


@pytest.mark.parametrize("name", CASES)
def test_each_of_minic10s_operators_gives_torchs_result_inside_torch(name, probe, full):
    compared = 0
    forms = {name, name.rstrip("_"), name.rstrip("_") + "_"} & {*_names.METHODS, *_names.FUNCTIONS} - {
        "softplus_"
    }
    for index in range(90 if full else 18):
        draw = Draw(zlib.crc32(name.encode()) + index)
        arguments = draw.choice(CASES[name])(draw)
        options = arguments.pop() if isinstance(arguments[-1], dict) else {}
        way = list(WAYS)[index % len(WAYS)]
        for form in sorted(forms):
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    compared += check_form(probe, form, arguments, options, way)
            except AssertionError as error:
                described = oracle.mapped(
                    (arguments, options), lambda t: f"{t.dtype}{list(t.shape)}/{t.stride()}"
                )
                raise AssertionError(f"{form}, {way}, round {index}, {described}: {error}") from error
    assert compared


def test_the_layout_is_found_under_any_mode(source):
    """The first call may come under one, and whatever is found then serves all later calls."""
    find_layout = runpy.run_path(source / "python/torch_host/layout.py")["find_layout"]
    usual, found = find_layout(), []

    def search(x):
        found.append(find_layout())
        return x.sum()

    for mode in (torch.inference_mode(), torch.no_grad(), torch.autocast("cpu"), PassOn()):
        with mode:
            search(torch.ones(1))
    torch.vmap(torch.func.grad(search))(torch.ones(2, 2))
    assert usual and found == [usual] * 5


def test_every_generated_signature_is_one_of_torchs(source):
    resolve_operator = runpy.run_path(source / "python/torch_host/operators.py")["resolve_operator"]
    text = (GENERATED / "HostDefinitions.inc").read_text()
    signatures = re.findall(r'HostOperator \w+\{"([^"]*)"', text)
    assert len(signatures) > 1000
    for signature in signatures:
        assert resolve_operator(signature)[0]
        full_name, *parameters = signature.split()
        name, overload = full_name.split(".")
        theirs = [
            "*" * argument.kwarg_only + argument.name
            for argument in getattr(getattr(torch.ops.aten, name), overload)._schema.arguments
        ]
        ours = " ".join(word.partition("=")[0] for word in parameters)
        assert ours.replace("*options", "*dtype *layout *device *pin_memory") == " ".join(theirs), signature


def test_the_table_of_schemas_is_what_this_torch_has(source, run):
    printed = run(sys.executable, "-B", source / "codegen/copy_torch_schemas.py")
    assert printed == (source / "ops/torch_schemas.txt").read_text()


def test_every_operator_compiles_with_each_number_of_arguments(source, tmp_path, run, monkeypatch):
    """minic10's own overloads and torch's stand side by side, and must not make a call ambiguous."""
    monkeypatch.syspath_prepend(source / "codegen")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    cpp_type = importlib.import_module("cpp_types").cpp_type
    covered = importlib.import_module("host_sources").COVERED
    calls = collections.Counter()
    for schema in importlib.import_module("torch_schemas").read_schemas():
        if schema.name in covered:
            continue
        given = [(f"std::declval<{cpp_type(a.type)}>()", a) for a in schema.outputs + schema.arguments]
        forms = [(f"minic10::{schema.name}{'_out' * bool(schema.outputs)}", given)] * schema.is_function
        if schema.is_method and not schema.outputs:
            forms.append(
                (f"minic10::Tensor().{schema.name}", [pair for pair in given if pair[1].name != "self"])
            )
        for callee, pairs in forms:
            for count in range(len(pairs) + 1):
                if all(a.default and not a.default_is_for_python for _, a in pairs[count:]):
                    calls[f"{callee}({', '.join(value for value, _ in pairs[:count])})"] += 1
    # A call that two of torch's overloads accept is ambiguous with libtorch too.
    lines = [f"static_assert(sizeof(({call}, 0)));" for call, overloads in calls.items() if overloads == 1]
    assert len(lines) > 3000
    (tmp_path / "calls.cpp").write_text(
        "\n".join(["#include <minic10/minic10.h>", "using namespace minic10;", *lines])
    )
    run("c++", "-fsyntax-only", "-w", f"-I{_toolchain.PACKAGE}/include", tmp_path / "calls.cpp")
