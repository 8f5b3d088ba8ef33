// `grad()` and `mutable_grad()` as released binaries call them: by value.
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace released {

struct Slot {
  Tensor gradient, owner;
};

MINIC10_CPU_API Tensor gradient_of(const Tensor& self) asm("_ZNK7minic104abi06Tensor4gradEv");
MINIC10_CPU_API void assign(Slot& slot, const Tensor& gradient) asm(
    "_ZNO7minic104abi08autograd12GradientSlotaSERKNS0_6TensorE");

Tensor gradient_of(const Tensor& self) { return self.grad(); }
void assign(Slot& slot, const Tensor& gradient) { slot.owner.mutable_grad() = gradient; }

}  // namespace released
MINIC10_END_NAMESPACE
