// The tie between a tensor and its torch tensor. See Note [Attached tensors]. Everything here needs the GIL
// unless it says otherwise.
//
// Note [Exposed tensors]
// Python can move a tensor's memory or change its shape whenever it runs. So a tensor that outlives its call,
// or that a callback was given, is marked as exposed, and its accessors compare it with torch's once in each
// epoch. An epoch ends whenever Python may have run.
#pragma once

#include "python/Block.h"

MINIC10_BEGIN_NAMESPACE
namespace python {

using WeakStorage = weak_intrusive_ptr<StorageImpl>;

/// An argument or a result is alive until its call ends anyway, so the session may hold it.
enum class Role : uint8_t { Temporary, ArgumentOrResult };

/// The tensor of a torch tensor: the one that it already has, if C++ still holds that.
Tensor attach(PyObject* object, Role role = Role::Temporary);
/// Needs no GIL.
TensorImplPtr allocate_in_torch(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes);

/// If nothing else refers to an attached tensor, lets go of its torch tensor and returns true.
bool clear_for_reuse(const TensorImplPtr& tensor);

/// Whether its memory belongs to another library's array, so that it can only be lent to torch.
bool cannot_attach(const Tensor& tensor);
/// The torch tensor of a tensor. If there was none, it is attached from now on.
Object show_to_torch(const Tensor& tensor, Role role = Role::Temporary);

/// For a new tensor on CUDA memory that torch does not know of.
void adopt_device_memory(const Tensor& tensor);
/// The torch tensor of an attached storage that starts at `data`, or null.
PyObject* find_tensor_on(const void* data);

/// Call before and after torch may have changed more of a shown tensor than its elements.
void before_change(const TensorImpl& tensor);
void after_change(const TensorImpl& tensor);

// See Note [Exposed tensors].
void expose(StorageImpl& storage);
/// Exposes a storage whose call is over, and remembers it for later calls.
void keep(const intrusive_ptr<StorageImpl>& storage);
void end_epoch();
/// Lets threads that cannot get the GIL use the kept tensors, if these are few.
void refresh_kept_if_few();
/// Needs no GIL.
bool is_current(const TensorImpl& tensor, bool with_sizes);
void refresh_attached(TensorImpl& tensor, bool with_sizes);

/// Tells torch's version counters of the writes by minic10's kernels.
void report_writes();

}  // namespace python
MINIC10_END_NAMESPACE
