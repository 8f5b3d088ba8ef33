#include "support.h"

namespace {

TEST(Device, ParsesAndPrints) {
  EXPECT_EQ(c10::Device("cuda:3"), c10::Device(c10::kCUDA, 3));
  EXPECT_EQ(c10::Device("cuda:3").str(), "cuda:3");
  EXPECT_FALSE(c10::Device("cpu").has_index());
  for (const char* bad : {"", "gpu", "cuda:", "cuda:-1", "cuda:01", "cuda:1x", "cuda:300", "cpu:1", "CUDA"})
    EXPECT_THROW(c10::Device{bad}, c10::Error) << bad;
}

TEST(Scalar, KeepsItsKindAndRefusesToOverflow) {
  EXPECT_TRUE(c10::Scalar(true).isBoolean());
  EXPECT_EQ(c10::Scalar(INT64_MAX).toLong(), INT64_MAX);
  EXPECT_EQ(c10::Scalar(-2.9).toInt(), -2);
  EXPECT_ERROR(c10::Scalar(300).toByte(), "value 300 cannot be converted to type Byte without overflow");
  EXPECT_THROW(c10::Scalar(NAN).toLong(), c10::Error);
  EXPECT_THROW(c10::Scalar(0x1p63).toLong(), c10::Error);
  EXPECT_THROW(c10::Scalar(1e39).toFloat(), c10::Error);
  EXPECT_THROW(c10::Scalar{UINT64_MAX}, c10::Error);
}

TEST(Half, MixedArithmeticHasLibtorchsTypes) {
  const c10::Half half = 1.5;
  static_assert(std::is_same_v<decltype(half * 2), c10::Half>);
  static_assert(std::is_same_v<decltype(half * 2.0F), float>);
  static_assert(std::is_same_v<decltype(2.0 / half), double>);
  EXPECT_EQ(-half * half + 1, -1.25F);
  EXPECT_EQ(std::numeric_limits<c10::Half>::max(), 65504.0F);
  EXPECT_EQ(std::numeric_limits<c10::Half>::epsilon(), 0x1p-10F);
  EXPECT_EQ(std::numeric_limits<c10::BFloat16>::epsilon(), 0x1p-7F);
  EXPECT_EQ(std::numeric_limits<c10::BFloat16>::min(), FLT_MIN);
}

TEST(ArrayRef, BorrowsAnyContiguousRun) {
  const std::vector<int64_t> values{4, 5, 6};
  const c10::IntArrayRef list = values;
  EXPECT_EQ(list.data(), values.data());
  EXPECT_TRUE(list == values && list.slice(1) == c10::IntArrayRef({5, 6}));
  EXPECT_ERROR(list.at(3), "ArrayRef: index 3 is out of range for length 3");
  EXPECT_THROW(list.slice(4), c10::IndexError);
}

TEST(InlineVector, GrowsPastItsInlineElements) {
  c10::SmallVector<int64_t, 2> list{1, 2};
  list.insert(list.begin(), 0);
  list.push_back(list[0]);
  auto copy = list;
  copy.erase(copy.begin() + 1);
  EXPECT_EQ(c10::str(list, copy), "[0, 1, 2, 0][0, 2, 0]");
}

TEST(Version, TheHeaderAndTheLibraryAgree) {
  EXPECT_EQ(minic10::version_number(), minic10::kVersionMajor * 1000 + minic10::kVersionMinor);
  EXPECT_TRUE(std::string(minic10::version_string())
                  .starts_with(c10::str(minic10::kVersionMajor, '.', minic10::kVersionMinor, " (")));
}

// Inline code in users' binaries depends on these. A change needs a new ABI namespace and SONAME.
static_assert(sizeof(c10::TensorImpl) == 144 && sizeof(c10::StorageImpl) == 88 && sizeof(c10::DataPtr) == 32);
static_assert(sizeof(c10::Scalar) == 16 && sizeof(c10::TensorOptions) == 7 && sizeof(c10::IValue) == 48);

}  // namespace
