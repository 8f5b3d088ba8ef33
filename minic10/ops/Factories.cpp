#include <minic10/core/Host.h>
#include <minic10/ops/FromData.h>

#include <cmath>

#include "cpu/Copy.h"
#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE

// From HostFunctions.h, whose other names would clash with those of the kernels.
MINIC10_CPU_API Tensor lift_fresh(const Tensor& self);

namespace ops {
namespace {

size_t checked_itemsize(ScalarType dtype) {
  MINIC10_CHECK(elementSize(dtype) > 0, "the dtype is undefined");
  return elementSize(dtype);
}

MINIC10_OUT_OF_LINE void check_can_make(TensorOptions options) {
  if (!options.requires_grad(false).needs_host()) return;
  checked_itemsize(options.dtype());
  MINIC10_CHECK(!options.pinned_memory(), "pinned_memory: minic10 has no GPU to pin memory for");
  MINIC10_CHECK(options.layout() == kStrided, "layout: minic10 has only strided tensors");
  MINIC10_FAIL("minic10 has ", options.dtype().toScalarType(), " tensors only inside torch");
}

/// Whatever is made during a call may become its result, whose storage torch must be able to resize.
bool torch_allocates(DeviceType device) {
  if (MINIC10_LIKELY(!detail::installed_host)) return false;
  const detail::ThreadState& state = detail::thread_state();
  // On a worker, torch itself is never in inference mode.
  if (state.is_helper && (state.is_extensions_own || state.inference)) return false;
  return device == kCPU && state.caller == detail::Caller::Torch && !state.in_mode;
}

int64_t checked_nbytes(IntArrayRef sizes, ScalarType dtype) {
  const auto itemsize = int64_t(checked_itemsize(dtype));
  int64_t nbytes = itemsize;
  bool is_ordinary = true;
  for (const int64_t size : sizes) is_ordinary &= size > 0 && !__builtin_mul_overflow(nbytes, size, &nbytes);
  if (MINIC10_LIKELY(is_ordinary)) return nbytes;
  MINIC10_CHECK(!__builtin_mul_overflow(checked_numel(sizes), itemsize, &nbytes),
                "the storage size for shape ", sizes, " overflows");
  return nbytes;
}

Tensor on_new_storage(IntArrayRef sizes, ScalarType dtype, size_t nbytes, DeviceType device) {
  return Tensor(
      TensorImplPtr::unsafe_steal_from_new(TensorImpl::new_with_storage(sizes, dtype, nbytes, device)));
}

MINIC10_OUT_OF_LINE Tensor allocate_in_torch(IntArrayRef sizes, ScalarType dtype, size_t nbytes) {
  return Tensor(detail::installed_host->allocate(sizes, contiguous_strides(sizes), dtype, nbytes));
}

Tensor allocate_on(DeviceType device, IntArrayRef sizes, ScalarType dtype, size_t nbytes) {
  if (torch_allocates(device)) {
    Tensor attached = allocate_in_torch(sizes, dtype, nbytes);
    if (attached.defined()) return attached;
  }
  return on_new_storage(sizes, dtype, nbytes, device);
}

/// A vector whose element i is `value(i)`, computed as T and stored as `dtype`.
template <class T, class Value>
Tensor tabulate(int64_t count, ScalarType dtype, const Value& value) {
  const Tensor result = allocate({count}, scalar_type_of<T>);
  T* data = result.data_ptr<T>();
  for (int64_t i = 0; i < count; ++i) data[i] = value(i);
  return dense(result, dtype);
}

}  // namespace

MINIC10_INLINE_CALLEES Tensor allocate(IntArrayRef sizes, ScalarType dtype) {
  return allocate_on(kCPU, sizes, dtype, checked_nbytes(sizes, dtype));
}

Tensor allocate_like(const TensorImpl& model, ScalarType dtype) {
  return allocate_on(kCPU, model.sizes(), dtype, model.numel() * elementSize(dtype));
}

MINIC10_INLINE_CALLEES Tensor empty_impl(IntArrayRef size, TensorOptions options,
                                         std::optional<MemoryFormat> memory_format) {
  if (MINIC10_UNLIKELY(options.needs_host())) check_can_make(options);
  if (!memory_format) memory_format = options.memory_format_opt();
  if (memory_format && memory_format != MemoryFormat::Contiguous)
    return empty_strided_impl(size, contiguous_strides(size, *memory_format), options);
  const ScalarType dtype = options.dtype();
  return allocate_on(options.device().type(), size, dtype, checked_nbytes(size, dtype));
}

MINIC10_OUT_OF_LINE Tensor empty_strided_impl(IntArrayRef size, IntArrayRef stride, TensorOptions options) {
  check_can_make(options);
  const size_t nbytes = storage_nbytes(size, stride, 0, checked_itemsize(options.dtype()));
  if (torch_allocates(options.device().type())) {
    Tensor attached(detail::installed_host->allocate(size, stride, options.dtype(), nbytes));
    if (attached.defined()) return attached;
  }
  Tensor result = on_new_storage({}, options.dtype(), nbytes, options.device().type());
  result.unsafeGetTensorImpl()->set_sizes_and_strides(size, stride);
  return result;
}

DimVector strides_like(IntArrayRef sizes, ArrayRef<const Tensor*> models) {
  const auto rank = int64_t(sizes.size());
  // Positive when `a` belongs outside `b`. The first model with an opinion decides; broadcasting has none.
  const auto compare = [&](int64_t a, int64_t b) {
    for (const Tensor* model : models) {
      const auto stride = [&](int64_t d) {
        const int64_t own = d - (rank - model->dim());
        return own < 0 || model->sizes()[own] != sizes[d] ? 0 : model->strides()[own];
      };
      if (stride(a) == 0 || stride(b) == 0) continue;
      if (stride(a) != stride(b)) return stride(a) > stride(b) ? 1 : -1;
      if (sizes[a] > sizes[b]) return 1;
    }
    return 0;
  };
  DimVector inner_first(rank);
  for (int64_t d = 0; d < rank; ++d) inner_first[d] = rank - 1 - d;
  for (int64_t next = 1; next < rank; ++next) {
    for (int64_t moving = next, other = next - 1; other >= 0; --other) {
      const int order = compare(inner_first[other], inner_first[moving]);
      if (order < 0) break;
      if (order > 0) std::swap(inner_first[other], inner_first[std::exchange(moving, other)]);
    }
  }
  DimVector strides(rank);
  int64_t step = 1;
  for (int64_t d : inner_first) strides[d] = std::exchange(step, step * std::max<int64_t>(sizes[d], 1));
  return strides;
}

Tensor empty_like_impl(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> memory_format) {
  options = self.options().merge_in(options);
  const MemoryFormat format =
      memory_format.value_or(options.memory_format_opt().value_or(MemoryFormat::Preserve));
  if (format != MemoryFormat::Preserve) return empty_impl(self.sizes(), options, format);
  if (self.is_non_overlapping_and_dense()) return empty_strided_impl(self.sizes(), self.strides(), options);
  return empty_strided_impl(self.sizes(), strides_like(self.sizes(), {&self}), options);
}

Tensor filled(Tensor fresh, const Scalar& value) {
  value.check_fits(fresh.scalar_type());
  if (fresh.is_cpu())
    cpu::fill(fresh, value);
  else if (!fresh.is_meta())
    fresh.fill_(value);
  return fresh;
}

Tensor full_impl(IntArrayRef size, const Scalar& fill_value, TensorOptions options) {
  if (!options.has_dtype() && !fill_value.isFloatingPoint()) options = options.dtype(fill_value.type());
  return filled(empty(size, options), fill_value);
}

Tensor arange_impl(const Scalar& start, const Scalar& end, const Scalar& step, TensorOptions options) {
  const bool whole = start.isIntegral(true) && end.isIntegral(true) && step.isIntegral(true);
  const ScalarType dtype = whole && !options.has_dtype() ? kLong : options.dtype().toScalarType();
  MINIC10_CHECK(dtype != kBool, "not implemented for Bool");
  const double first = start.toDouble(), stride = step.toDouble(), span = (end.toDouble() - first) / stride;
  MINIC10_CHECK(stride != 0 && span >= 0 && span < 0x1p62, "cannot count from ", start, " to ", end,
                " in steps of ", step);
  if (!whole && isFloatingType(dtype))
    return tabulate<double>(int64_t(std::ceil(span)), dtype,
                            [&](int64_t i) { return first + stride * double(i); });

  const int64_t from = start.toLong(), by = step.toLong();
  // Doubles cannot tell large integers apart.
  const __int128_t exact = whole ? (__int128_t(end.toLong()) - from + by - (by > 0 ? 1 : -1)) / by : 0;
  return tabulate<int64_t>(whole ? int64_t(exact) : int64_t(std::ceil(span)), dtype,
                           [&](int64_t i) { return from + by * i; });
}

Tensor linspace_impl(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions options) {
  MINIC10_CHECK(steps >= 0, "the number of steps, ", steps, ", is negative");
  const auto bound = [&](const Scalar& value) {
    return isFloatingType(options.dtype()) ? value.toDouble() : std::trunc(value.toDouble());
  };
  const double first = bound(start), last = bound(end),
               step = steps > 1 ? (last - first) / double(steps - 1) : 0;
  // Counting each half from its own end makes both ends exact.
  return tabulate<double>(steps, options.dtype(), [&](int64_t i) {
    return i < steps / 2 || steps == 1 ? first + step * double(i) : last - step * double(steps - 1 - i);
  });
}

Tensor eye_impl(int64_t n, int64_t m, TensorOptions options) {
  Tensor result = zeros({n, m}, options);
  cpu::fill(result.diagonal(), 1);
  return result;
}

}  // namespace ops

TensorData TensorData::stacked(ArrayRef<TensorData> rows) {
  TensorData result;
  if (rows.empty()) return result;
  result.sizes_ = rows[0].sizes_;
  result.widest_ = kBool;
  for (const TensorData& row : rows) {
    MINIC10_CHECK_WITH(ValueError, row.sizes_ == result.sizes_,
                       "tensor: the nested lists have different shapes, ", IntArrayRef(result.sizes_),
                       " and ", IntArrayRef(row.sizes_));
    result.values_.insert(result.values_.end(), row.values_.begin(), row.values_.end());
    result.widest_ = promoteTypes(result.widest_, row.widest_);
  }
  result.sizes_.insert(result.sizes_.begin(), int64_t(rows.size()));
  return result;
}

Tensor TensorData::to_tensor(TensorOptions options) const try {
  if (!options.has_dtype() && widest_ != kDouble) options = options.dtype(widest_);
  const bool is_own_dtype = has_kernels(options.dtype());
  // Not through `empty`, whose result under one of torch's modes may have no data.
  const Tensor result = ops::allocate(sizes_, is_own_dtype ? options.dtype().toScalarType() : widest_);
  cpu::with_type(result.scalar_type(), [&]<class T>() {
    T* data = result.data_ptr<T>();
    for (const Scalar& value : values_)
      *data++ = isFloatingType(scalar_type_of<T>) ? T(value.toDouble()) : value.to<T>();
  });
  Tensor converted = result;
  // Tells a mode, such as that of fake tensors, that this constant is new.
  if (detail::effective_state().in_mode) converted = lift_fresh(result);
  if (!is_own_dtype || !options.device().is_cpu())
    converted = converted.to(options.device(), options.dtype());
  if (options.pinned_memory()) converted = converted.pin_memory();
  if (options.requires_grad()) converted.requires_grad_();
  return converted;
} catch (...) {
  detail::rethrow_from("tensor");
}

static Device device_of_blob(const void* data, Device stated) {
  detail::CudaHost& host = detail::installed_host->cuda();
  if (!data) return stated.has_index() ? stated : Device(kCUDA, host.current_device());
  const Device found(kCUDA, host.device_of_memory(data));
  MINIC10_CHECK_WITH(ValueError, !stated.has_index() || stated == found, "the memory is on ", found,
                     ", not on ", stated);
  return found;
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, Deleter deleter,
                 TensorOptions options) try {
  const size_t nbytes = storage_nbytes(sizes, strides, 0, ops::checked_itemsize(options.dtype()));
  MINIC10_CHECK(data || nbytes == 0, "the pointer is null, but the shape is ", sizes);
  if (!detail::is_called_by_torch()) ops::check_can_make(options);
  const bool is_torchs_device = options.device().is_cuda() && detail::is_called_by_torch();
  if (is_torchs_device) options = options.device(device_of_blob(data, options.device()));
  struct Context {
    Deleter deleter;
    void* data;
  };
  const auto release = [](void* erased) {
    const std::unique_ptr<Context> context(static_cast<Context*>(erased));
    context->deleter(context->data);
  };
  DataPtr pointer(data, deleter ? new Context{std::move(deleter), data} : nullptr, release, options.device());
  Tensor result(TensorImplPtr::make(Storage({}, nbytes, std::move(pointer)), options.dtype(), IntArrayRef()));
  result.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  if (is_torchs_device) detail::installed_host->cuda().adopt(result);
  if (options.requires_grad()) result.requires_grad_();
  return result;
} catch (...) {
  detail::rethrow_from("from_blob");
}

Tensor from_blob(void* data, IntArrayRef sizes, Deleter deleter, TensorOptions options) try {
  const MemoryFormat format = options.memory_format_opt().value_or(MemoryFormat::Contiguous);
  return from_blob(data, sizes, contiguous_strides(sizes, format), std::move(deleter), options);
} catch (...) {
  detail::rethrow_from("from_blob");
}

MINIC10_END_NAMESPACE
