// `empty` and its relatives on a GPU, through torch's C interface. Nearly every launch needs one, and through
// Python it would cost more than the rest of the call.
#pragma once

#include <minic10/core/Host.h>
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace python {

enum class Allocation : uint8_t { None, Empty, EmptyLike, NewEmpty };
Allocation allocation_of(const detail::HostOperator& op);

/// Undefined if the call is anything but an ordinary allocation of CUDA memory. Needs the GIL.
Tensor try_cuda_allocation(Allocation allocation, const void* const* arguments);

}  // namespace python
MINIC10_END_NAMESPACE
