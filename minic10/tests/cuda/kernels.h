// What kernels.cu offers to bindings.cpp.
#pragma once

#include <ATen/ATen.h>

enum class Reduction { Sum, Product, Greatest, Least };

/// 1 + factor * x, of a matrix.
at::Tensor affine(const at::Tensor& x, double factor, int64_t threads);
void scatter_into(const at::Tensor& result, const at::Tensor& values, const at::Tensor& places,
                  Reduction reduction);
at::Tensor row_maxima(const at::Tensor& x);
at::Tensor narrowed(const at::Tensor& x, at::ScalarType dtype);
at::Tensor complex_sum(const at::Tensor& z);
/// 2 * x + y, of a half and a bfloat16.
at::Tensor native_halves(const at::Tensor& x, const at::Tensor& y);
/// The seed and the offset as the kernel saw them, and as the host did.
std::tuple<at::Tensor, uint64_t, uint64_t> philox_state(int64_t count, std::optional<at::Generator> given);
