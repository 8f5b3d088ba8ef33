// Decides for each call whether minic10's kernel would give what torch gives. Sending a call to torch is
// never wrong, only slower.
#include "ops/Routing.h"

#include <algorithm>

#include "ops/Output.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

using detail::Caller;
using detail::HostType;

bool is_permuted(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  int64_t outer = INT64_MAX;
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.sizes()[d] == 1) continue;
    if (tensor.strides()[d] > outer) return true;
    outer = tensor.strides()[d];
  }
  return false;
}

class Router {
 public:
  /// Details are a last bit, a stride or a tie.
  enum class Details : uint8_t { Mind, Ignore };

  Router(const HostOperator& op, const detail::ThreadState& state, Details details)
      : state_(state),
        traits_(op.traits),
        in_torch_(state.caller == Caller::Torch),
        minds_details_(in_torch_ && details == Details::Mind) {}

  bool minds_details() const { return minds_details_; }
  bool always_goes_to_host() const {
    return state_.in_mode || (in_torch_ && has(HostOperator::kRandom)) ||
           (minds_details_ && has(HostOperator::kHosted));
  }

  bool needs_host(HostType type, const void* address) {
    switch (type) {
      case HostType::Tensor: return needs_host_at<Tensor>(address);
      case HostType::OptionalTensor: return needs_host_at<std::optional<Tensor>>(address);
      case HostType::TensorList: return any_needs_host(*static_cast<const TensorList*>(address));
      case HostType::OptionalTensorList:
        return any_needs_host(*static_cast<const List<std::optional<Tensor>>*>(address));
      case HostType::ScalarType: return needs_host_at<ScalarType>(address);
      case HostType::OptionalScalarType: {
        const auto& dtype = *static_cast<const std::optional<ScalarType>*>(address);
        return needs_host(dtype) || (dtype && minds_details_ && has(HostOperator::kLenient));
      }
      case HostType::Device: return needs_host_at<Device>(address);
      case HostType::TensorOptions: return needs_host_at<TensorOptions>(address);
      default: return false;
    }
  }

 private:
  bool has(HostOperator::Trait trait) const { return traits_ & trait; }

  template <class T>
  bool needs_host_at(const void* address) {
    return needs_host(*static_cast<const T*>(address));
  }
  template <class T>
  bool needs_host(const std::optional<T>& value) {
    return value && needs_host(*value);
  }
  template <class Tensors>
  bool any_needs_host(const Tensors& tensors) {
    return std::ranges::any_of(tensors, [&](const auto& tensor) { return needs_host(tensor); });
  }

  bool needs_host(Device device) const { return in_torch_ && !device.is_cpu(); }
  bool needs_host(TensorOptions options) const {
    return needs_host(options.device()) || (in_torch_ && options.needs_host());
  }
  bool needs_host(ScalarType dtype) const { return in_torch_ && !has_kernels(dtype); }

  bool needs_host(const Tensor& tensor) {
    if (!tensor.defined()) return false;
    if (tensor.has_trait(StorageImpl::kAttached) && attachment_needs_host(tensor)) return true;
    const ScalarType dtype = tensor.scalar_type();
    if (needs_host(dtype) || needs_host(tensor.device())) return true;
    if (!minds_details_) return false;
    // torch's rules for rounding 16-bit floats and for casting to `out` differ from operator to operator.
    if (has(HostOperator::kComputes) && isReducedFloatingType(dtype)) return true;
    if (has(HostOperator::kLenient) && !isFloatingType(dtype)) return true;
    mixes_dtypes_ |= previous_dtype_ != ScalarType::Undefined && dtype != previous_dtype_;
    previous_dtype_ = dtype;
    if (has(HostOperator::kHasOutputs) && mixes_dtypes_) return true;
    // torch converts an operand before it looks at the strides.
    has_permuted_ |= is_permuted(tensor);
    const bool may_convert = has(HostOperator::kComputes) && (mixes_dtypes_ || !isFloatingType(dtype));
    return has_permuted_ && (may_convert || has(HostOperator::kOrdered));
  }

  bool attachment_needs_host(const Tensor& tensor) const {
    const uint8_t traits = tensor.unsafeGetTensorImpl()->storage_traits();
    if (traits & StorageImpl::kHosted) return true;
    // Outside a call nothing is known of torch's modes.
    if (state_.caller == Caller::Unknown && !state_.is_helper) return true;
    if ((traits & StorageImpl::kTracked) && state_.grad_enabled) return true;
    if ((traits & StorageImpl::kInference) && !state_.inference && !state_.is_helper) return true;
    return has(HostOperator::kRebinds) || (has(HostOperator::kRestrides) && !(traits & StorageImpl::kUnseen));
  }

  const detail::ThreadState& state_;
  uint16_t traits_;
  bool in_torch_, minds_details_;
  bool mixes_dtypes_ = false, has_permuted_ = false;
  ScalarType previous_dtype_ = ScalarType::Undefined;
};

bool overlaps(const Tensor& written, HostType type, const void* address) {
  const auto shares_memory = [&](const Tensor& input) {
    return input.defined() && may_overlap(input, written);
  };
  if (type == HostType::Tensor) return shares_memory(*static_cast<const Tensor*>(address));
  if (type == HostType::TensorList)
    return std::ranges::any_of(*static_cast<const TensorList*>(address), shares_memory);
  return false;
}

/// minic10's kernels read such an input first. What torch's give depends on the order of their loops.
bool reads_what_it_writes(const HostOperator& op, ArrayRef<const void*> arguments) {
  if (!(op.traits & HostOperator::kWrites) || (op.traits & HostOperator::kRebinds)) return false;
  const size_t target = op.traits & HostOperator::kHasOutputs ? arguments.size() - 1 : 0;
  const Tensor& written = *static_cast<const Tensor*>(arguments[target]);
  if (!written.defined()) return false;
  for (size_t i = 0; i < arguments.size(); ++i)
    if (i != target && overlaps(written, HostType(op.types[i]), arguments[i])) return true;
  return false;
}

bool routes_to_host(Router router, const HostOperator& op, Addresses arguments) {
  if (router.always_goes_to_host()) return true;
  const char* type = op.types;
  for (const void* address : arguments)
    if (router.needs_host(HostType(*type++), address)) return true;
  return router.minds_details() && reads_what_it_writes(op, arguments);
}

}  // namespace

bool is_for_host(const HostOperator& op, Addresses arguments) {
  const detail::ThreadState state = detail::effective_state();
  if (!routes_to_host(Router(op, state, Router::Details::Mind), op, arguments)) return false;
  if (MINIC10_LIKELY(!state.is_extensions_own)) return true;
  // The extension's own threads may never get the GIL, and should not fail over a detail.
  return routes_to_host(Router(op, state, Router::Details::Ignore), op, arguments) ||
         detail::installed_host->is_within_reach();
}

void rethrow_unless_host_can_retry(const char* name) {
  try {
    throw;
  } catch (const Error&) {
    const detail::ThreadState state = detail::effective_state();
    if (state.caller != Caller::Torch || state.is_extensions_own) detail::rethrow_from(name);
  }
}

void run_on_host(HostOperator& op, Addresses arguments, void* const* results) {
  if (!detail::installed_host) {
    const std::string_view signature = op.signature;
    detail::fail<NotImplementedError>(
        "", signature.substr(0, signature.find_first_of(". ")),
        ": minic10 has no kernel for this, so it works only in an extension that torch has loaded");
  }
  detail::installed_host->call(op, arguments.begin(), results);
}

}  // namespace ops
MINIC10_END_NAMESPACE
