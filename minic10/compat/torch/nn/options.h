// The options of the functions in torch::nn::functional.
#pragma once

#include <ATen/ATen.h>

MINIC10_BEGIN_NAMESPACE
namespace nn_functional {

// The values are those that the operators take, where they take a number.
enum class Padding { kZeros, kBorder, kReflection };
enum class PadMode { kConstant, kReflect, kReplicate, kCircular };
enum class Sampling { kBilinear, kNearest, kBicubic, kLinear, kTrilinear, kArea, kNearestExact };
enum class ConvPadding { kValid, kSame };

namespace constants {
inline constexpr Padding kZeros = Padding::kZeros, kBorder = Padding::kBorder,
                         kReflection = Padding::kReflection;
inline constexpr PadMode kConstant = PadMode::kConstant, kReflect = PadMode::kReflect,
                         kReplicate = PadMode::kReplicate, kCircular = PadMode::kCircular;
inline constexpr Sampling kBilinear = Sampling::kBilinear, kNearest = Sampling::kNearest,
                          kBicubic = Sampling::kBicubic, kLinear = Sampling::kLinear,
                          kTrilinear = Sampling::kTrilinear, kArea = Sampling::kArea,
                          kNearestExact = Sampling::kNearestExact;
inline constexpr ConvPadding kValid = ConvPadding::kValid, kSame = ConvPadding::kSame;
}  // namespace constants
using namespace constants;

/// A number for each of `Rank` dimensions, or one for them all.
template <size_t Rank>
class ExpandingArray {
 public:
  ExpandingArray(int64_t value) { values_.fill(value); }
  ExpandingArray(IntArrayRef values) {
    MINIC10_CHECK(values.size() == Rank, "expected ", Rank, " values, not ", values);
    std::copy_n(values.begin(), Rank, values_.begin());
  }
  ExpandingArray(std::initializer_list<int64_t> values) : ExpandingArray(IntArrayRef(values)) {}
  ExpandingArray(const std::vector<int64_t>& values) : ExpandingArray(IntArrayRef(values)) {}

  operator IntArrayRef() const { return values_; }
  const std::array<int64_t, Rank>& operator*() const { return values_; }

 private:
  std::array<int64_t, Rank> values_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name to declare.
#define MINIC10_OPTION(Type, name)             \
  auto& name(Type value) {                     \
    name##_ = std::move(value);                \
    return *this;                              \
  }                                            \
  const Type& name() const { return name##_; } \
  Type name##_
// NOLINTEND(bugprone-macro-parentheses)

struct PadFuncOptions {
  PadFuncOptions(std::vector<int64_t> pad) : pad_(std::move(pad)) {}
  MINIC10_OPTION(std::vector<int64_t>, pad);
  MINIC10_OPTION(PadMode, mode) = kConstant;
  MINIC10_OPTION(double, value) = 0;
};

template <size_t Rank>
struct ConvFuncOptions {
  /// Either numbers or a rule.
  struct Extent : ExpandingArray<Rank> {
    using ExpandingArray<Rank>::ExpandingArray;
    Extent(ConvPadding named) : ExpandingArray<Rank>(0), is_same(named == kSame) {}
    bool is_same = false;
  };
  MINIC10_OPTION(Tensor, bias);
  MINIC10_OPTION(ExpandingArray<Rank>, stride) = 1;
  MINIC10_OPTION(Extent, padding) = 0;
  MINIC10_OPTION(ExpandingArray<Rank>, dilation) = 1;
  MINIC10_OPTION(int64_t, groups) = 1;
};
using Conv1dFuncOptions = ConvFuncOptions<1>;
using Conv2dFuncOptions = ConvFuncOptions<2>;
using Conv3dFuncOptions = ConvFuncOptions<3>;

struct UnfoldFuncOptions {
  UnfoldFuncOptions(ExpandingArray<2> kernel_size) : kernel_size_(kernel_size) {}
  MINIC10_OPTION(ExpandingArray<2>, kernel_size);
  MINIC10_OPTION(ExpandingArray<2>, dilation) = 1;
  MINIC10_OPTION(ExpandingArray<2>, padding) = 0;
  MINIC10_OPTION(ExpandingArray<2>, stride) = 1;
};

struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t dim) : dim_(dim) {}
  MINIC10_OPTION(int64_t, dim);
  MINIC10_OPTION(std::optional<ScalarType>, dtype);
};
using LogSoftmaxFuncOptions = SoftmaxFuncOptions;

struct ReLUFuncOptions {
  ReLUFuncOptions(bool inplace = false) : inplace_(inplace) {}
  MINIC10_OPTION(bool, inplace);
};

struct NormalizeFuncOptions {
  MINIC10_OPTION(double, p) = 2;
  MINIC10_OPTION(int64_t, dim) = 1;
  MINIC10_OPTION(double, eps) = 1e-12;
};

struct GridSampleFuncOptions {
  MINIC10_OPTION(Sampling, mode) = kBilinear;
  MINIC10_OPTION(Padding, padding_mode) = kZeros;
  MINIC10_OPTION(std::optional<bool>, align_corners);
};

struct InterpolateFuncOptions {
  MINIC10_OPTION(std::optional<std::vector<int64_t>>, size);
  MINIC10_OPTION(std::optional<std::vector<double>>, scale_factor);
  MINIC10_OPTION(Sampling, mode) = kNearest;
  MINIC10_OPTION(std::optional<bool>, align_corners);
  MINIC10_OPTION(std::optional<bool>, recompute_scale_factor);
  MINIC10_OPTION(bool, antialias) = false;
};

#undef MINIC10_OPTION

}  // namespace nn_functional
MINIC10_END_NAMESPACE

namespace torch {
using namespace minic10::nn_functional::constants;
using minic10::nn_functional::ExpandingArray;
}  // namespace torch
