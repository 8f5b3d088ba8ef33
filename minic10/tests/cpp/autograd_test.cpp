// minic10's own engine: what libtorch cannot be asked about. tests/fixtures/parity_gradients.h has the rest.
#include <thread>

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

void on_threads(int count, const std::function<void()>& work) {
  std::vector<std::thread> threads(count);
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
}

TEST(OwnEngine, AMillionNodesRunAndAreFreed) {
  const torch::Tensor x = torch::zeros({}, torch::requires_grad());
  torch::Tensor y = x;
  for (int i = 0; i < 1'000'000; ++i) y = y + x;
  y.backward();
  EXPECT_EQ(x.grad().item<int>(), 1'000'001);
}

/// Its node reaches the one before it through the context too.
struct Remembering : torch::autograd::Function<Remembering> {
  static torch::Tensor forward(AutogradContext* context, const torch::Tensor& x) {
    context->saved_data["input"] = x;
    return x.clone();
  }
  static variable_list backward(AutogradContext*, const variable_list& gradients) { return gradients; }
};

TEST(OwnEngine, ALongGraphThatNeverRanIsFreedWhateverHoldsItTogether) {
  torch::Tensor x = torch::zeros({2}, torch::requires_grad());
  const auto watched = x.storage().getWeakStorageImpl();
  for (int i = 0; i < 30'000; ++i) {
    x = Remembering::apply(x * x);
    x[0].mul_(x[1]).exp_();
  }
  EXPECT_FALSE(watched.expired());
  x.reset();
  EXPECT_TRUE(watched.expired());
}

TEST(OwnEngine, ThreadsShareLeavesViewsAndARetainedGraph) {
  const torch::Tensor x = torch::ones({3}, torch::requires_grad()), base = x * 1, stale = base.slice(0, 1);
  base.mul_(2);
  const torch::Tensor shared = Triple::apply(x * x);
  on_threads(4, [&] {
    for (int i = 0; i < 50; ++i) (shared.sum() + stale.sum()).backward({}, true);
  });
  EXPECT_TENSOR(x.grad(), {1200.0, 1600.0, 1600.0});
}

TEST(OwnEngine, AThreadThatFindsAGraphFreedGetsAnErrorAndAddsNothing) {
  const torch::Tensor x = torch::ones({1}, torch::requires_grad()), y = x.exp().log();
  std::atomic<int> finished{0};
  on_threads(4, [&] { finished += message_of([&] { y.backward(); }) == "nothing was thrown"; });
  EXPECT_NEAR(x.grad().item<float>(), finished, 1e-5);
}

struct Recomputed : torch::autograd::Function<Recomputed> {
  static torch::Tensor forward(AutogradContext* context, const torch::Tensor& x) {
    EXPECT_TRUE(context->needs_input_grad(0));
    context->save_for_backward({x});
    return x * x;
  }
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const torch::AutoGradMode enabled(true);
    const torch::Tensor x = context->get_saved_variables()[0].detach().requires_grad_();
    return torch::autograd::grad({x * x}, {x}, gradients);
  }
};

TEST(OwnEngine, ABackwardMayStartAnother) {
  const torch::Tensor x = torch::full({1}, 3.0, torch::requires_grad());
  Recomputed::apply(x).backward();
  EXPECT_TENSOR(x.grad(), {6.0});
}

torch::Tensor call_triple(const torch::Tensor& x) {
  return c10::Dispatcher::singleton()
      .findSchemaOrThrow("own::triple", "")
      .typed<torch::Tensor(const torch::Tensor&)>()
      .call(x);
}

TEST(OwnEngine, TheDispatcherCallsAnAutogradKernel) {
  EXPECT_FALSE(call_triple(torch::ones({1})).requires_grad());
  const torch::Tensor x = torch::ones({1}, torch::requires_grad());
  call_triple(x).backward();
  EXPECT_TENSOR(x.grad(), {3.0});
}

TEST(OwnEngine, RefusalsNameTheCause) {
  const torch::Tensor x = torch::ones({2}, torch::requires_grad()), y = x.exp();
  EXPECT_ERROR(x.mul_(2),
               "mul_: a leaf Variable that requires grad is being used in an in-place operation; write under "
               "NoGradGuard, or clone() it first");
  EXPECT_ERROR(y.add_(1).sum().backward(),
               "a Float tensor of shape [2] that ExpBackward0 needs has been modified by an inplace "
               "operation: it is at version 1 and was saved at version 0; write to a clone() of it");
  EXPECT_TRUE(torch::GradMode::is_enabled());
  EXPECT_TRUE((x * 2).requires_grad());
}

TEST(Linalg, ThreadsShareOutAStackAndALargeMatrix) {
  torch::set_num_threads(3);
  for (const auto& shape : std::vector<std::vector<int64_t>>{{200, 6, 6}, {150, 150}}) {
    const torch::Tensor a = torch::randn(shape, torch::kDouble),
                        positive = a.matmul(a.mT()) + torch::eye(a.size(-1));
    const auto is_near = [](const torch::Tensor& x, const torch::Tensor& y) {
      return x.allclose(y, 1e-7, 1e-7);
    };
    const torch::Tensor root = torch::linalg::cholesky(positive);
    const auto [q, r] = torch::linalg::qr(a);
    const auto [u, s, vh] = torch::linalg::svd(a, false, {});
    EXPECT_TRUE(is_near(root.matmul(root.mT()), positive) && is_near(q.matmul(r), a));
    EXPECT_TRUE(is_near(positive.matmul(torch::linalg::solve(positive, a, true)), a));
    EXPECT_TRUE(is_near(u.matmul(s.diag_embed()).matmul(vh), a));
    EXPECT_TRUE(is_near(torch::linalg::eigvalsh(positive, "L"), s.flip(-1).square() + 1));
  }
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

TORCH_LIBRARY(own, m) { m.def("triple(Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(own, CPU, m) {
  m.impl("triple", [](const torch::Tensor& x) { return x.detach() * 3; });
}
TORCH_LIBRARY_IMPL(own, Autograd, m) {
  m.impl("triple", [](const torch::Tensor& x) { return Triple::apply(x); });
}
