// What needs torch, in a program that has none. tests/python/test_both_ways.py has the same inside torch.
#include "support.h"

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Triple : torch::autograd::Function<Triple> {
  static torch::Tensor forward(AutogradContext* context, const torch::Tensor& x) {
    EXPECT_FALSE(torch::GradMode::is_enabled());
    context->save_for_backward({x});
    return x * 3;
  }
  static variable_list backward(AutogradContext*, const variable_list& gradients) {
    return {gradients[0] * 3};
  }
};

TEST(WithoutTorch, AFunctionRunsForward) {
  EXPECT_TENSOR(Triple::apply(torch::ones({1})), {3.0});
  EXPECT_TRUE(torch::GradMode::is_enabled());
}

TEST(WithoutTorch, GuardsNestAndRestore) {
  {
    const torch::InferenceMode inference;
    EXPECT_FALSE(torch::GradMode::is_enabled());
    const torch::AutoGradMode enabled(true);
    EXPECT_TRUE(torch::GradMode::is_enabled() && torch::InferenceMode::is_enabled());
  }
  EXPECT_FALSE(torch::InferenceMode::is_enabled());
}

TEST(WithoutTorch, AskingForAGradientIsAnError) {
  const torch::Tensor x = torch::ones({1});
  EXPECT_FALSE(x.requires_grad_(false).grad().defined());
  EXPECT_ERROR(x.requires_grad_(), "requires_grad: minic10 has autograd only inside torch");
  EXPECT_ERROR(x.backward(), "backward: minic10 has autograd only inside torch");
  EXPECT_ERROR(torch::ones({1}, torch::requires_grad()),
               "ones: requires_grad: minic10 has autograd only inside torch");
}

TEST(WithoutTorch, WhatHasNoKernelIsAnError) {
  const torch::Tensor x = torch::ones({1});
  EXPECT_ERROR(
      x.digamma(),
      "digamma: minic10 has no kernel for this, so it works only in an extension that torch has loaded");
  EXPECT_ERROR(x.to(torch::kComplexFloat), "to: minic10 has ComplexFloat tensors only inside torch");
  EXPECT_TENSOR(x.gather(0, torch::tensor({0}), /*sparse_grad=*/false), {1.0});
}

TEST(Dict, KeepsItsOrderAndIsSharedByCopies) {
  const c10::Dict<std::string, int64_t> dict;
  const auto same = dict, other = dict.copy();  // NOLINT(performance-unnecessary-copy-initialization)
  for (const char* key : {"z", "a", "m", "z"}) same.insert(key, int64_t(dict.size()));
  EXPECT_EQ(dict.erase("a"), 1);
  dict.insert_or_assign("m", 7);
  std::string listed;
  for (const auto& entry : c10::IValue(dict).to<c10::Dict<std::string, int64_t>>())
    listed += c10::str(entry.key(), entry.value());
  EXPECT_EQ(listed, "z0m7");
  EXPECT_TRUE(other.empty());
}

}  // namespace
