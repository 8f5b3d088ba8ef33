// The solvers as released binaries call them. Outside torch, those may count on results with contiguous rows.
#include <minic10/core/Host.h>
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace released {

#define MINIC10_OF_TENSOR(name, rest) "_ZN7minic104abi0" name "ERKNS0_6TensorE" rest

MINIC10_CPU_API Tensor cholesky(const Tensor& self,
                                bool upper) asm(MINIC10_OF_TENSOR("15linalg_cholesky", "b"));
MINIC10_CPU_API Tensor invert(const Tensor& self) asm(MINIC10_OF_TENSOR("10linalg_inv", ""));
MINIC10_CPU_API Tensor invert_as_method(const Tensor& self) asm(MINIC10_OF_TENSOR("7inverse", ""));
MINIC10_CPU_API Tensor solve(const Tensor& a,
                             const Tensor& b) asm(MINIC10_OF_TENSOR("12linalg_solve", "S3_"));
MINIC10_CPU_API Tensor solve(const Tensor& a, const Tensor& b,
                             bool left) asm(MINIC10_OF_TENSOR("12linalg_solve", "S3_b"));

#undef MINIC10_OF_TENSOR

static Tensor by_rows(const Tensor& result) {
  return detail::is_called_by_torch() ? result : result.contiguous();
}

Tensor cholesky(const Tensor& self, bool upper) {
  return upper ? linalg_cholesky(self, upper) : by_rows(linalg_cholesky(self));
}
Tensor invert(const Tensor& self) { return by_rows(linalg_inv(self)); }
Tensor invert_as_method(const Tensor& self) { return by_rows(inverse(self)); }
Tensor solve(const Tensor& a, const Tensor& b) { return by_rows(linalg_solve(a, b)); }
Tensor solve(const Tensor& a, const Tensor& b, bool left) { return by_rows(linalg_solve(a, b, left)); }

}  // namespace released
MINIC10_END_NAMESPACE
