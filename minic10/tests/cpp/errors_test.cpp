#include "support.h"

namespace {

constexpr int64_t kHuge = int64_t{1} << 62;

TEST(Errors, NameTheOperatorAndTheValues) {
  const torch::Tensor x = torch::ones({2, 3});
  EXPECT_ERROR(x + torch::ones({4}), "add: shapes [2, 3] and [4] do not broadcast");
  EXPECT_ERROR(x.matmul(x), "matmul: cannot multiply shapes [2, 3] and [2, 3]");
  EXPECT_ERROR(x.mean(2), "mean: dimension 2 is out of range [-2, 1]");
  EXPECT_ERROR(x.size(-3), "size: dimension -3 is out of range [-2, 1]");
  EXPECT_ERROR(x.sum({0, -2}), "sum: dimension -2 appears twice in [0, -2]");
  EXPECT_ERROR(x.view({4, -1}), "view: shape [4, -1] is invalid for 6 elements");
  EXPECT_ERROR(x.bitwise_not(), "bitwise_not: not implemented for Float");
  EXPECT_ERROR(x.to(x.options().layout(torch::kSparse)), "to: layout: minic10 has only strided tensors");
  EXPECT_ERROR(x.item(), "item: a tensor of shape [2, 3] is not one number");
  EXPECT_ERROR(torch::tensor({{1, 2}, {3}}), "tensor: the nested lists have different shapes, [2] and [1]");
  EXPECT_ERROR(torch::ones({1}, "cuda:0"), "ones: no back end for device type cuda is loaded");
}

TEST(Errors, SizesThatOverflowAreRefused) {
  const torch::Tensor one = torch::ones({1});
  EXPECT_ERROR(torch::empty({-1}), "empty: negative size in shape [-1]");
  EXPECT_ERROR(torch::empty({kHuge}), "empty: the storage size for shape [4611686018427387904] overflows");
  EXPECT_THROW(torch::zeros({kHuge, 4}), c10::Error);
  EXPECT_THROW(one.expand({kHuge, 4}), c10::Error);
  EXPECT_THROW(one.expand({kHuge, 1}) + one.expand({4}), c10::Error);
  EXPECT_THROW(one.view({kHuge, 4, -1}), c10::Error);
  EXPECT_THROW(one.repeat({kHuge, 4}), c10::Error);
  EXPECT_THROW(one.resize_({kHuge}), c10::Error);
  EXPECT_THROW(one.as_strided({5}, {kHuge}), c10::Error);
  EXPECT_THROW(torch::arange(0, 1e30), c10::Error);
  EXPECT_THROW(torch::cat({one.expand({kHuge}), one.expand({kHuge})}), c10::Error);
  EXPECT_EQ(one.sizes(), c10::IntArrayRef{1});
}

TEST(Errors, ViewsStayInsideTheStorage) {
  const torch::Tensor x = torch::ones({6});
  EXPECT_ERROR(x.as_strided({2, 3}, {3, 1}, 1),
               "as_strided: shape [2, 3], strides [3, 1] and offset 1 need 28 bytes, but the storage has 24");
  EXPECT_ERROR(x.as_strided({2}, {-1}, 3), "as_strided: negative stride in [-1]");
  EXPECT_ERROR(x.narrow(0, 4, INT64_MAX),
               "narrow: 9223372036854775807 elements from 4 do not fit dimension 0 of shape [6]");
  EXPECT_ERROR(x[6], "select: index 6 is out of range for dimension 0 of shape [6]");
  EXPECT_EQ(x.slice(0, INT64_MIN, INT64_MAX, INT64_MAX).numel(), 1);
}

TEST(Errors, AnUndefinedTensorIsNoOperand) {
  const torch::Tensor undefined, x = torch::ones({1});
  EXPECT_ERROR(x + undefined, "add: a tensor argument is undefined");
  EXPECT_ERROR(undefined.t(), "t: a tensor argument is undefined");
  EXPECT_ERROR(torch::cat({x, undefined}), "cat: a tensor argument is undefined");
  EXPECT_ERROR(undefined.data_ptr<float>(), "data_ptr: the tensor is undefined");
}

TEST(Errors, AFailedWriteChangesNothing) {
  const torch::Tensor x = torch::arange(6), index = torch::tensor({0, 6});
  EXPECT_ERROR(x.mul_(0.5), "mul_: the result type Float cannot be cast to the output type Long");
  EXPECT_ERROR(x.add_(torch::ones({2, 6}, torch::kLong)),
               "add_: a result of shape [2, 6] does not fit in place in shape [6]");
  EXPECT_ERROR(x.remainder_(x.flip(0)), "remainder_: ZeroDivisionError: integer division by zero");
  EXPECT_ERROR(x.index_put_({index}, 9), "index_put_: index 6 is out of range for dimension 0 of shape [6]");
  EXPECT_THROW(x.scatter_(0, index, 9), c10::IndexError);
  EXPECT_THROW(x.expand({2, 6}).add_(1), c10::Error);
  EXPECT_THROW(x.unfold(0, 3, 1).copy_(x[0]), c10::Error);
  EXPECT_THROW(x.slice(0, 1).copy_(x.slice(0, 0, 5)), c10::Error);
  EXPECT_THROW(torch::exp_out(x, torch::ones({2})), c10::Error);
  EXPECT_TENSOR(x, {0, 1, 2, 3, 4, 5});
  EXPECT_EQ(x._version(), 0);
}

TEST(Aliasing, InterleavedStridesAreJudgedExactly) {
  const torch::Tensor x = torch::zeros({16});
  EXPECT_EQ(x.as_strided({3, 2}, {2, 3}).add_(1).sum().item<int>(), 6);
  EXPECT_THROW(x.as_strided({3, 2}, {2, 4}).add_(1), c10::Error);
}

TEST(Aliasing, AnInputIsReadBeforeItIsOverwritten) {
  const torch::Tensor x = torch::arange(8);
  x.slice(0, 2, 8, 2).add_(x.slice(0, 0, 6, 2));
  EXPECT_TENSOR(x, {0, 1, 2, 3, 6, 5, 10, 7});
  const torch::Tensor grown = torch::tensor({1});
  EXPECT_TENSOR(torch::add_out(grown, grown, torch::tensor({1, 2})), {2, 3});
  const torch::Tensor order = torch::tensor({1, 2, 0});
  EXPECT_TENSOR(order.scatter_(0, order, order), {0, 1, 2});
}

TEST(Errors, AssertionsAreApartFromChecks) {
  const auto assert_positive = [](int value) { TORCH_INTERNAL_ASSERT(value > 0, "got ", value); };
  EXPECT_THROW(assert_positive(0), minic10::InternalError);
  EXPECT_EQ(message_of([] { TORCH_CHECK(sizeof(int) == 3); }),
            "Expected sizeof(int) == 3 to be true, but got false.");
}

}  // namespace
