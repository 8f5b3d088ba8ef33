// Operators that torch runs for an extension, because of a gradient, the generator or the lack of a kernel.
#include <torch/extension.h>

#define REPEAT(name, expression)                                        \
  m.def(#name, []([[maybe_unused]] const torch::Tensor& x, int count) { \
    while (count-- > 0) (expression);                                   \
  })

PYBIND11_MODULE(hosted, m) {
  REPEAT(mul, x.mul(x));
  REPEAT(scale, x.mul(2));
  REPEAT(sum, x.sum(1));
  REPEAT(transpose, x.t());
  REPEAT(view, x.view({3, 2}));
  REPEAT(slice, x.slice(0, 1));
  REPEAT(convert, x.to(torch::kFloat64));
  REPEAT(digamma, x.digamma());
  REPEAT(uniform, x.uniform_());
  REPEAT(rand, torch::rand({2, 3}));
}
