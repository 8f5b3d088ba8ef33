// Spellings that public extensions use. tests/fixtures/parity.cpp has those that today's libtorch shares.
#include <ATen/ops/zeros.h>
#include <c10/cuda/CUDAGuard.h>

#include "support.h"

namespace at::native {
inline Tensor reopened() { return zeros({1}, kLong); }
}  // namespace at::native

namespace {

TEST(Compat, ExtensionsMayReopenLibtorchsNamespaces) { EXPECT_TENSOR(at::native::reopened(), {0}); }

TEST(Compat, DispatchMacrosChooseTheTypeAndReturnAValue) {
  const auto size_of = [](at::ScalarType type) {
    return AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::ScalarType::Bool, type, "size_of",
                                      ([&] { return sizeof(scalar_t); }));
  };
  EXPECT_EQ(size_of(at::kHalf), 2);
  EXPECT_EQ(size_of(at::kLong), 8);
  EXPECT_ERROR(size_of(at::kBFloat16), "\"size_of\" not implemented for 'BFloat16'");
  EXPECT_EQ(AT_DISPATCH_INDEX_TYPES(at::kInt, "index", [] { return sizeof(index_t); }), 4);
}

TEST(Compat, TheOldTypeApiStillWorks) {
  const at::Tensor x = at::ones({2}, at::kDouble);
  AT_ASSERTM(!x.type().is_cuda(), "a check needs no semicolon")
  EXPECT_EQ(
      AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.type(), "old", [&] { return double(x.data<scalar_t>()[1]); }), 1);
  EXPECT_TRUE(at::zeros({1}, x.type()).type() == x.type());
}

TEST(Compat, ArgumentChecksNameTheArguments) {
  const at::Tensor a = at::ones({2}), b = at::ones({2, 2}, at::kLong), undefined;
  const at::TensorArg first{a, "a", 1}, second{b, "b", 2}, absent{undefined, "bias", 3};
  at::checkAllSameType("f", {absent, first, first});
  EXPECT_ERROR(at::checkAllSameType("f", {first, second}),
               "f: expected argument #1 'a' and argument #2 'b' to have the same type, not CPUFloatType and "
               "CPULongType");
  EXPECT_ERROR(at::checkDim("f", second, 3), "f: expected argument #2 'b' to have rank 3, not 2");
}

TEST(Compat, DeviceTypesCanIndexAnArray) {
  std::array<int, size_t(at::DeviceType::COMPILE_TIME_MAX_DEVICE_TYPES)> handlers{};
  EXPECT_EQ(handlers.at(size_t(at::kPrivateUse1)), 0);
}

TEST(Compat, RegisterOperatorsDefinesFromSignatures) {
  const auto registry = torch::RegisterOperators().op("old::twice", [](int64_t x) { return 2 * x; });
  EXPECT_EQ(
      c10::Dispatcher::singleton().findSchemaOrThrow("old::twice", "").typed<int64_t(int64_t)>().call(4), 8);
}

}  // namespace
