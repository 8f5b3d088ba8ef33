// The operators that released binaries call with their List, which is a std::vector.
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace released {

using Indices = std::vector<std::optional<Tensor>>;

#define MINIC10_WITH_INDICES(name, rest) \
  "_ZN7minic104abi0" name "ERKNS0_6TensorERKNS0_4ListISt8optionalIS1_EEE" rest

MINIC10_CPU_API Tensor gather(const Tensor& self,
                              const Indices& indices) asm(MINIC10_WITH_INDICES("5index", ""));
MINIC10_CPU_API Tensor& gather_into(const Tensor& self, const Indices& indices,
                                    const Tensor& out) asm(MINIC10_WITH_INDICES("10index_outf", "S3_"));
MINIC10_CPU_API Tensor put(const Tensor& self, const Indices& indices, const Tensor& values,
                           bool accumulate) asm(MINIC10_WITH_INDICES("9index_put", "S3_b"));
MINIC10_CPU_API Tensor& put_in_place(const Tensor& self, const Indices& indices, const Tensor& values,
                                     bool accumulate) asm(MINIC10_WITH_INDICES("10index_put_", "S3_b"));

#undef MINIC10_WITH_INDICES

Tensor gather(const Tensor& self, const Indices& indices) { return index(self, indices); }

Tensor& gather_into(const Tensor& self, const Indices& indices, const Tensor& out) {
  return index_outf(self, indices, out);
}

Tensor put(const Tensor& self, const Indices& indices, const Tensor& values, bool accumulate) {
  return index_put(self, indices, values, accumulate);
}

Tensor& put_in_place(const Tensor& self, const Indices& indices, const Tensor& values, bool accumulate) {
  return index_put_(self, indices, values, accumulate);
}

}  // namespace released
MINIC10_END_NAMESPACE
