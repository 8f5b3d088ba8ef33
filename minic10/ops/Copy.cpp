#include "cpu/Copy.h"

#include <cstring>

#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

void initialise(const Tensor& fresh, const Tensor& source) {
  if (fresh.is_cpu() && source.is_cpu())
    cpu::copy(fresh, source);
  else if (!fresh.is_meta())
    fresh.copy_(source);
}

void copy_impl(const Tensor& self, const Tensor& source) {
  MINIC10_CHECK(self.is_same_size(source) ||
                    infer_size_dimvector(self.sizes(), source.sizes()) == DimVector(self.sizes()),
                "shape ", source.sizes(), " does not broadcast to ", self.sizes());
  check_writable(self);
  cpu::copy(self, can_read_while_writing(source, self) ? source : source.clone());
  mark_written(self);
}

void fill_impl(const Tensor& self, const Scalar& value) {
  // Elements that overlap all get the same value, so that is allowed here, as it is in libtorch.
  check_owner_allows_writes(self);
  mark_written(filled(self, value));
}

void fill_impl(const Tensor& self, const Tensor& value) {
  MINIC10_CHECK(value.dim() == 0, "the value must be 0-d, not of shape ", value.sizes());
  copy_impl(self, value.clone());
}

MINIC10_INLINE_CALLEES static Tensor clone_small(const TensorImpl& source) {
  Tensor result = allocate_like(source, source.dtype());
  std::memcpy(result.unsafeGetTensorImpl()->mutable_data(), source.data(),
              source.numel() * source.itemsize());
  return result;
}

Tensor clone_impl(const Tensor& self, std::optional<MemoryFormat> memory_format) {
  const TensorImpl& source = *self.unsafeGetTensorImpl();
  const bool plain = !memory_format && self.is_contiguous() && source.key_set().has(DispatchKey::CPU);
  if (plain && source.numel() > 0 && source.numel() <= internal::GRAIN_SIZE) return clone_small(source);
  Tensor result =
      plain ? allocate(self.sizes(), self.scalar_type()) : empty_like_impl(self, {}, memory_format);
  initialise(result, self);
  return result;
}

Tensor converted(const Tensor& self, TensorOptions options, bool copy, std::optional<MemoryFormat> format) {
  // The operators ask this of each input, and merging the options would take longer than the rest of it.
  const bool names_only_dtype = options.has_dtype() && !options.has_device() &&
                                !options.has_memory_format() && !options.has_layout() && !format;
  if (!copy && names_only_dtype && options.dtype() == self.scalar_type()) return self;
  MINIC10_CHECK(options.layout() == kStrided, "layout: minic10 has only strided tensors");
  options = self.options().merge_in(options);
  const MemoryFormat wanted = format.value_or(options.memory_format_opt().value_or(MemoryFormat::Preserve));
  const Device device = options.device();
  const bool stays = device.type() == self.device().type() &&
                     (device.is_cpu() || !device.has_index() || device == self.device());
  if (!copy && stays && options.dtype() == self.scalar_type() &&
      (wanted == MemoryFormat::Preserve || wanted == self.suggest_memory_format()))
    return self;
  Tensor result = empty_like_impl(self, options, wanted);
  initialise(result, self);
  return result;
}

Tensor dense(const Tensor& self, ScalarType dtype) {
  if (self.is_contiguous() && self.scalar_type() == dtype) return self;
  Tensor result = allocate(self.sizes(), dtype);
  cpu::copy(result, self);
  return result;
}

Scalar item_impl(const Tensor& self) {
  MINIC10_CHECK(self.numel() == 1, "a tensor of shape ", self.sizes(), " is not one number");
  if (!self.is_cpu()) return item_impl(self.cpu());
  return cpu::with_type(self.scalar_type(), [&]<class T>() { return Scalar(*self.data_ptr<T>()); });
}

void resize_impl(const Tensor& self, IntArrayRef size, std::optional<MemoryFormat> memory_format) {
  MINIC10_CHECK(!self.unsafeGetTensorImpl()->requires_grad(), "cannot resize variables that require grad");
  if (self.sizes() == size && !memory_format) return;
  const DimVector strides = contiguous_strides(size, memory_format.value_or(MemoryFormat::Contiguous));
  const size_t needed = storage_nbytes(size, strides, self.storage_offset(), self.itemsize());
  if (needed > self.storage().nbytes()) {
    check_owner_allows_writes(self);
    self.storage().unsafeGetStorageImpl()->resize(needed);
  }
  const bool changes = self.sizes() != size;
  self.unsafeGetTensorImpl()->set_sizes_and_strides(size, strides);
  if (changes) mark_written(self);
}

}  // namespace ops
MINIC10_END_NAMESPACE
