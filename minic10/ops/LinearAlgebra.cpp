#include <minic10/core/Parallel.h>

#include <algorithm>

#include "cpu/Simd.h"
#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

template <class T>
void multiply_serially(const cpu::MatrixProduct<T>& p) {
  if constexpr (std::is_floating_point_v<T>) {
    cpu::simd().of<T>().gemm(p);
  } else {
    for (int64_t i = 0; i < p.rows; ++i) {
      T* row = p.c + i * p.c_row_stride;
      std::fill_n(row, p.columns, 0);
      for (int64_t k = 0; k < p.depth; ++k)
        for (int64_t j = 0; j < p.columns; ++j) row[j] += *p.a.at(i, k) * *p.b.at(k, j);
    }
  }
}

/// `a` and `b` are two matrices, or two stacks of the same height. `c` is contiguous, and of any shape.
template <class T>
void multiply_stacks(const Tensor& c, const Tensor& a, const Tensor& b) {
  const int64_t count = a.dim() == 2 ? 1 : a.size(0), rows = a.size(-2), depth = a.size(-1),
                columns = b.size(-1);
  const auto matrix = [](const Tensor& stack, int64_t i) {
    return cpu::Matrix<T>{stack.data_ptr<T>() + i * stack.stride(0), stack.stride(-2), stack.stride(-1)};
  };
  // Threads share out the rows of all the matrices, or the columns of a single wide one.
  const bool by_columns = count == 1 && columns > rows;
  const int64_t lines = by_columns ? columns : rows, work_per_line = (by_columns ? rows : columns) * depth;
  parallel_for(0, count * lines, cpu::grain_for(work_per_line / 32), [&](int64_t first, int64_t last) {
    while (first < last) {
      const int64_t i = first / lines, start = first % lines, taken = std::min(last - first, lines - start);
      cpu::MatrixProduct<T> part{
          matrix(a, i), matrix(b, i), c.data_ptr<T>() + i * rows * columns, columns, rows, columns, depth};
      (by_columns ? part.columns : part.rows) = taken;
      part.a.data = part.a.at(by_columns ? 0 : start, 0);
      part.b.data = part.b.at(0, by_columns ? start : 0);
      part.c += by_columns ? start : start * columns;
      multiply_serially(part);
      first += taken;
    }
  });
}

}  // namespace

Tensor stacked_as(IntArrayRef batch, const Tensor& matrices) {
  DimVector sizes(batch);
  sizes.append(matrices.sizes().end() - 2, matrices.sizes().end());
  return matrices.expand(sizes);
}

Tensor matmul_impl(const Tensor& self, const Tensor& other) {
  MINIC10_CHECK(self.dim() > 0 && other.dim() > 0 && self.size(-1) == other.size(other.dim() == 1 ? 0 : -2),
                "cannot multiply shapes ", self.sizes(), " and ", other.sizes());
  require_same_dtype(self, other);
  MINIC10_CHECK(self.scalar_type() != kBool, "not implemented for Bool");
  const ScalarType wide = cpu::wide_type(self.scalar_type());
  const Tensor a = (self.dim() == 1 ? self.unsqueeze(0) : self).to(wide);
  const Tensor b = (other.dim() == 1 ? other.unsqueeze(1) : other).to(wide);
  const DimVector batch =
      infer_size_dimvector(a.sizes().slice(0, a.dim() - 2), b.sizes().slice(0, b.dim() - 2));
  const int64_t count = checked_numel(batch), rows = a.size(-2), depth = a.size(-1), columns = b.size(-1);

  DimVector sizes = batch;
  if (self.dim() > 1) sizes.push_back(rows);
  if (other.dim() > 1) sizes.push_back(columns);
  if (depth == 0 || checked_numel(sizes) == 0) return self.new_zeros(sizes);

  const auto as_stack = [&](const Tensor& matrices) {
    return stacked_as(batch, matrices).reshape({count, matrices.size(-2), matrices.size(-1)});
  };
  const Tensor result = allocate(sizes, wide);
  cpu::with_wide_type(wide, [&]<class T>() {
    if (batch.empty())
      multiply_stacks<T>(result, a, b);
    else if (b.dim() == 2)  // the stack is just more rows, and the one matrix is packed only once
      multiply_stacks<T>(result, a.reshape({-1, depth}), b);
    else
      multiply_stacks<T>(result, as_stack(a), as_stack(b));
  });
  return dense(result, self.scalar_type());
}

Tensor product_of_ranks(const Tensor& a, int64_t a_rank, const Tensor& b, int64_t b_rank) {
  MINIC10_CHECK(a.dim() == a_rank && b.dim() == b_rank, "expected ", a_rank, " and ", b_rank,
                " dimensions, not shapes ", a.sizes(), " and ", b.sizes());
  MINIC10_CHECK(a_rank < 3 || a.size(0) == b.size(0), "shapes ", a.sizes(), " and ", b.sizes(),
                " differ in their batch size");
  return matmul_impl(a, b);
}

Tensor add_product(const Tensor& self, Multiply multiply, const Tensor& a, const Tensor& b,
                   const Scalar& beta, const Scalar& alpha) {
  require_same_dtype(a, b);
  require_same_dtype(self, a);
  // 16-bit floats are rounded once, at the end: alpha may bring a product back into their range.
  const Tensor product = multiply(widened(a), widened(b)), addend = self.expand(product.sizes());
  const ScalarType dtype = self.scalar_type(), wide = product.scalar_type();
  // As in BLAS, a term with the factor 0 is ignored, even when it holds NaN.
  if (alpha.equal(0) && dtype == wide)
    product.zero_();
  else if (!alpha.equal(1))
    product.mul_(parameter_as(wide, alpha));
  if (beta.equal(1))
    product.add_(addend);
  else if (!beta.equal(0))
    product.add_(addend, parameter_as(wide, beta));
  return product.to(dtype);
}

Tensor linear_impl(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias) {
  if (!Operand(bias)) return input.matmul(weight.t());
  if (input.dim() == 2 && weight.dim() == 2) return addmm(*bias, input, weight.t());
  // libtorch takes these as one matrix too, which spares 16-bit floats a rounding.
  if (isReducedFloatingType(input.scalar_type()) && input.is_contiguous() && input.numel() > 0 &&
      input.dim() > 0 && weight.dim() == 2 && bias->dim() == 1) {
    DimVector sizes(input.sizes());
    sizes.back() = weight.size(0);
    return addmm(*bias, input.view({-1, input.size(-1)}), weight.t()).view(sizes);
  }
  return input.matmul(weight.t()).add_(*bias);
}

Tensor outer_impl(const Tensor& self, const Tensor& vec2) {
  MINIC10_CHECK(self.dim() == 1 && vec2.dim() == 1, "expected vectors, not shapes ", self.sizes(), " and ",
                vec2.sizes());
  return self.unsqueeze(1) * vec2;
}

Tensor cross_impl(const Tensor& self, const Tensor& other, std::optional<int64_t> dim) {
  require_same_dtype(self, other);
  const IntArrayRef sizes = self.sizes();
  const int64_t d = dim.value_or(std::find(sizes.begin(), sizes.end(), 3) - sizes.begin());
  MINIC10_CHECK(self.dim() == other.dim() && d < self.dim() && self.size(d) == 3 && other.size(d) == 3,
                "shapes ", sizes, " and ", other.sizes(), " do not both have size 3 in dimension ", d);
  return self.roll(-1, d) * other.roll(1, d) - self.roll(1, d) * other.roll(-1, d);
}

Tensor linalg_vecdot_impl(const Tensor& x, const Tensor& y, int64_t dim) {
  require_floating(x.scalar_type());
  require_same_dtype(x, y);
  return (x * y).sum(dim);
}

Tensor linalg_multi_dot_impl(TensorList tensors) {
  const size_t count = tensors.size();
  MINIC10_CHECK(count >= 2, "expected at least 2 tensors, not ", count);
  std::vector<double> sides;
  for (size_t i = 0; i < count; ++i) {
    const bool is_end = i == 0 || i + 1 == count;
    MINIC10_CHECK(tensors[i].dim() == 2 || (is_end && tensors[i].dim() == 1), "tensor ", i, " has shape ",
                  tensors[i].sizes(), ", and only the first and the last may be vectors");
    if (i == 0) sides.push_back(tensors[i].dim() == 1 ? 1 : double(tensors[i].size(0)));
    sides.push_back(i > 0 && tensors[i].dim() == 1 ? 1 : double(tensors[i].size(-1)));
  }
  // The cheapest place to split each run of factors, from the short runs to the long ones.
  struct Plan {
    double cost = 0;
    size_t split = 0;
  };
  std::vector<std::vector<Plan>> plans(count, std::vector<Plan>(count));
  for (size_t last = 1; last < count; ++last) {
    for (size_t first = last; first-- > 0;) {
      plans[first][last].cost = INFINITY;
      for (size_t split = first; split < last; ++split) {
        const double cost = plans[first][split].cost + plans[split + 1][last].cost +
                            sides[first] * sides[split + 1] * sides[last + 1];
        if (cost < plans[first][last].cost) plans[first][last] = {cost, split};
      }
    }
  }
  const std::function<Tensor(size_t, size_t)> product = [&](size_t first, size_t last) {
    if (first == last) return tensors[first];
    const size_t split = plans[first][last].split;
    return product(first, split).matmul(product(split + 1, last));
  };
  return product(0, count - 1);
}

Tensor linalg_matrix_power_impl(const Tensor& self, int64_t n) {
  MINIC10_CHECK(self.dim() >= 2 && self.size(-1) == self.size(-2), "expected square matrices, not shape ",
                self.sizes());
  // Copying over a clone keeps the result in the graph, with a gradient of zero.
  if (n == 0) return self.clone(MemoryFormat::Contiguous).copy_(eye(self.size(-1), self.options()));
  if (n == 1) return self.clone(MemoryFormat::Contiguous);
  Tensor square = n < 0 ? linalg_inv(self) : self, result;
  for (uint64_t bits = n < 0 ? -uint64_t(n) : uint64_t(n);; square = square.matmul(square)) {
    if (bits & 1) result = result.defined() ? result.matmul(square) : square;
    bits >>= 1;
    if (bits == 0) return result;
  }
}

Tensor trace_impl(const Tensor& self) {
  MINIC10_CHECK(self.dim() == 2, "expected a matrix, not shape ", self.sizes());
  return self.diagonal().sum();
}

}  // namespace ops
MINIC10_END_NAMESPACE
