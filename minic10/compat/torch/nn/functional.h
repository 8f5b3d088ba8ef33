// The functions of torch::nn::functional that extensions call. Each spells out one or two operators.
#pragma once

#include <torch/nn/options.h>

MINIC10_BEGIN_NAMESPACE
namespace nn_functional {

inline Tensor pad(const Tensor& input, const PadFuncOptions& options) {
  constexpr const char* kModes[] = {"constant", "reflect", "replicate", "circular"};
  std::optional<double> value;
  if (options.value() != 0) value = options.value();
  return minic10::pad(input, options.pad(), kModes[int(options.mode())], value);
}

#define MINIC10_CONVOLUTION(name, rank)                                                                    \
  inline Tensor name(const Tensor& input, const Tensor& weight, const ConvFuncOptions<rank>& given = {}) { \
    if (given.padding().is_same)                                                                           \
      return minic10::name(input, weight, given.bias(), given.stride(), "same", given.dilation(),          \
                           given.groups());                                                                \
    return minic10::name(input, weight, given.bias(), given.stride(), IntArrayRef(*given.padding()),       \
                         given.dilation(), given.groups());                                                \
  }
MINIC10_CONVOLUTION(conv1d, 1)
MINIC10_CONVOLUTION(conv2d, 2)
MINIC10_CONVOLUTION(conv3d, 3)
#undef MINIC10_CONVOLUTION

inline Tensor unfold(const Tensor& input, const UnfoldFuncOptions& options) {
  return im2col(input, options.kernel_size(), options.dilation(), options.padding(), options.stride());
}

inline Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {}) {
  if (!bias.defined()) return input.matmul(weight.t());
  if (input.dim() == 2) return addmm(bias, input, weight.t());
  return input.matmul(weight.t()).add_(bias);
}

inline Tensor one_hot(const Tensor& indices, int64_t classes = -1) {
  return minic10::one_hot(indices, classes);
}

inline Tensor relu(const Tensor& input, const ReLUFuncOptions& options = {}) {
  if (options.inplace()) return input.relu_();
  return input.relu();
}

inline Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options) {
  return input.softmax(options.dim(), options.dtype());
}

inline Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options) {
  return input.log_softmax(options.dim(), options.dtype());
}

inline Tensor normalize(const Tensor& input, const NormalizeFuncOptions& options = {}) {
  return input / input.norm(options.p(), options.dim(), true).clamp_min(options.eps()).expand_as(input);
}

inline Tensor grid_sample(const Tensor& input, const Tensor& grid,
                          const GridSampleFuncOptions& options = {}) {
  return grid_sampler(input, grid, int(options.mode()), int(options.padding_mode()),
                      options.align_corners().value_or(false));
}

inline Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options = {}) {
  const int64_t rank = input.dim() - 2;
  MINIC10_CHECK(rank >= 1 && rank <= 3, "interpolate: expected 3 to 5 dimensions, not shape ", input.sizes());
  MINIC10_CHECK(!options.size() != !options.scale_factor(), "interpolate: give either size or scale_factor");
  std::vector<int64_t> size = options.size().value_or(std::vector<int64_t>());
  std::optional<double> scales[3];
  if (const auto& factors = options.scale_factor()) {
    MINIC10_CHECK(int64_t(factors->size()) == rank, "interpolate: expected ", rank, " scale factors");
    for (int64_t d = 0; d < rank; ++d) {
      size.push_back(int64_t(double(input.size(d + 2)) * (*factors)[d]));
      if (!options.recompute_scale_factor().value_or(false)) scales[d] = (*factors)[d];
    }
  }

  const Sampling mode = options.mode();
  const auto [s0, s1, s2] = scales;
  const bool corners = options.align_corners().value_or(false);
  MINIC10_CHECK(!options.align_corners() || (mode != kNearest && mode != kArea),
                "interpolate: align_corners does not go with kNearest or kArea");
  if (options.antialias()) {
    if (rank == 2 && mode == kBilinear) return _upsample_bilinear2d_aa(input, size, corners, s0, s1);
    if (rank == 2 && mode == kBicubic) return _upsample_bicubic2d_aa(input, size, corners, s0, s1);
    MINIC10_FAIL("interpolate: antialias takes kBilinear or kBicubic, and 4 dimensions");
  }
  if (rank == 1 && mode == kNearest) return upsample_nearest1d(input, size, s0);
  if (rank == 2 && mode == kNearest) return upsample_nearest2d(input, size, s0, s1);
  if (rank == 3 && mode == kNearest) return upsample_nearest3d(input, size, s0, s1, s2);
  if (rank == 1 && mode == kNearestExact) return _upsample_nearest_exact1d(input, size, s0);
  if (rank == 2 && mode == kNearestExact) return _upsample_nearest_exact2d(input, size, s0, s1);
  if (rank == 3 && mode == kNearestExact) return _upsample_nearest_exact3d(input, size, s0, s1, s2);
  if (rank == 1 && mode == kArea) return adaptive_avg_pool1d(input, size);
  if (rank == 2 && mode == kArea) return adaptive_avg_pool2d(input, size);
  if (rank == 3 && mode == kArea) return adaptive_avg_pool3d(input, size);
  if (rank == 1 && mode == kLinear) return upsample_linear1d(input, size, corners, s0);
  if (rank == 2 && mode == kBilinear) return upsample_bilinear2d(input, size, corners, s0, s1);
  if (rank == 2 && mode == kBicubic) return upsample_bicubic2d(input, size, corners, s0, s1);
  if (rank == 3 && mode == kTrilinear) return upsample_trilinear3d(input, size, corners, s0, s1, s2);
  MINIC10_FAIL("interpolate: the mode does not suit shape ", input.sizes());
}

}  // namespace nn_functional
MINIC10_END_NAMESPACE

namespace torch::nn::functional {
using namespace minic10::nn_functional;
}
