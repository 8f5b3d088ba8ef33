// The torch that an extension runs inside, as the libraries beneath Python see it. Nothing here is for
// extensions to call.
//
// Note [Attached tensors]
// A tensor from torch stays attached to its torch tensor: the owner of its storage holds that object. A
// tensor that is made during a call from torch is attached too, since torch allocates it. minic10's kernels
// and views work on the plain ones. The host runs every operator whose result could differ, and a view that
// minic10 made becomes a view in torch when torch first sees it. ops/Routing.cpp has the rules.
#pragma once

#include <minic10/core/Dispatcher.h>
#include <minic10/util/FunctionRef.h>

MINIC10_BEGIN_NAMESPACE

namespace autograd {
class Engine;
}

namespace detail {

enum class Caller : uint8_t { Unknown, Minic10, Torch };

/// Under a call from torch, this mirrors torch's own state on the thread.
struct ThreadState {
  Caller caller = Caller::Unknown;
  bool grad_enabled = true;
  bool inference = false;
  bool tracks_views_and_writes = true;
  bool in_mode = false;            // tracing, autocast, functorch, a dispatch mode or forward gradients
  bool is_helper = false;          // the thread works for the one that was called, which may hold the GIL
  bool is_extensions_own = false;  // a helper that cannot have that thread step aside
  ScalarType default_dtype = kFloat;
  int thread_count = 0;  // 0 for minic10's own
  bool is_inside_recorded_operator = false;
  void* session = nullptr;

  /// Whether minic10's own engine notes what operators do.
  bool records() const { return grad_enabled && !inference && !is_inside_recorded_operator; }
};
/// `const` lets the compiler merge calls, as it does for the address of errno.
__attribute__((const)) MINIC10_API ThreadState& thread_state() noexcept;
/// `thread_state()`, completed by the host on a thread that an extension started itself, and outside calls.
MINIC10_API ThreadState effective_state();

// Note [Code outside calls]
// Static initialisers, the body of PYBIND11_MODULE, destructors and hand-written Python functions run with no
// hook around them. Source for libtorch still expects torch's generator and switches there, so torch is asked
// for its state each time and runs every operator. The functions of released binaries expect minic10's own,
// and keep it.
MINIC10_API extern std::atomic<bool> has_source_for_libtorch;

/// The two engines share no graph, so neither may be given the other's tensors.
inline constexpr char kOwnGradientInsideTorch[] =
    "the tensor requires grad in minic10's own autograd, which torch cannot follow; detach() it first";

/// The C++ type behind an argument's address. codegen/cpp_types.py has them in this order.
enum class HostType : char {
  Tensor = 'A',
  OptionalTensor,
  TensorList,
  OptionalTensorList,
  Scalar,
  OptionalScalar,
  Int,
  OptionalInt,
  IntList,
  OptionalIntList,
  Float,
  OptionalFloat,
  OptionalFloatList,
  Bool,
  OptionalBool,
  TwoBools,
  ThreeBools,
  String,
  OptionalString,
  ScalarType,
  OptionalScalarType,
  Device,
  OptionalDevice,
  MemoryFormat,
  OptionalMemoryFormat,
  OptionalGenerator,
  TensorOptions
};

/// One overload of torch.ops.aten.
struct HostOperator {
  /// The tags of the same names in operators.txt, and what follows from a schema.
  enum Trait : uint16_t {
    kWrites = 1,
    kHasOutputs = 2,
    kComputes = 4,
    kRandom = 8,
    kRebinds = 16,
    kRestrides = 32,
    kOrdered = 64,
    kHosted = 128,
    kLenient = 256
  };

  const char* signature;  // such as "add.Tensor self other *alpha=1", with a star before a keyword
  const char* types;      // a HostType for each argument, a colon, and one for each result
  uint16_t traits;
  void* resolved = nullptr;  // the host's
};

// Each is a function of python/torch_host/.
#define MINIC10_FOR_EACH_HOST_REQUEST(X) \
  X(layout_code_of)                      \
  X(is_pinned)                           \
  X(is_conj)                             \
  X(is_neg)                              \
  X(version_of)                          \
  X(increment_version)                   \
  X(restride)                            \
  X(is_view)                             \
  X(is_alias_of)                         \
  X(is_nested)                           \
  X(cuda_device_count)                   \
  X(determinism)                         \
  X(schema_of)                           \
  X(manual_seed)                         \
  X(set_thread_count)                    \
  X(set_default_dtype)                   \
  X(enter_inference_mode)                \
  X(enter_below_autograd)                \
  X(enter_without_key)                   \
  X(enter_without_autocast)              \
  X(leave_guard)                         \
  X(autocast_dtype)                      \
  X(is_autocast_enabled)                 \
  X(default_generator)                   \
  X(new_generator)                       \
  X(generator_seed)                      \
  X(seed_generator)                      \
  X(allows_tf32_in_cublas)               \
  X(synchronize_cuda)                    \
  X(current_cuda_stream)                 \
  X(set_cuda_stream)                     \
  X(pooled_cuda_stream)                  \
  X(external_cuda_stream)                \
  X(new_cuda_storage)                    \
  X(allocate_cuda_memory)                \
  X(free_cuda_memory)                    \
  X(empty_cuda_cache)                    \
  X(record_cuda_stream)                  \
  X(cublas_handle)                       \
  X(seed_cuda)                           \
  X(default_cuda_generator)              \
  X(take_philox_state)

enum class HostRequest : uint8_t {
#define MINIC10_ENUMERATOR(name) name,
  MINIC10_FOR_EACH_HOST_REQUEST(MINIC10_ENUMERATOR)
#undef MINIC10_ENUMERATOR
};

/// A schema or a kernel that torch's dispatcher is to learn of.
struct HostRegistration {
  std::string full_name;
  std::string signature;  // empty for a kernel
  bool is_inferred = false;
  std::vector<std::string> tags;
  DispatchKey key = DispatchKey::Undefined;
  bool falls_through = false;
};

/// What core/Cuda.h needs that is no HostRequest: for speed, or to stay clear of the GIL.
class CudaHost {
 public:
  /// Whether a device that has no context yet gets one.
  enum class Context : uint8_t { Make, Spare };

  virtual DeviceIndex current_device() = 0;
  virtual DeviceIndex exchange_device(DeviceIndex device, Context context) = 0;
  /// nullopt if only Python can tell.
  virtual std::optional<void*> current_stream_handle(DeviceIndex device) = 0;
  /// A torch tensor whose storage starts at `data`, or None.
  virtual IValue owner_of(const void* data) = 0;
  virtual DeviceIndex device_of_memory(const void* data) = 0;
  /// Attaches a tensor on device memory that is not torch's.
  virtual void adopt(const TensorBase& tensor) = 0;

 protected:
  ~CudaHost() = default;
};

/// Any thread may call these, with or without the GIL. An error in torch arrives as an Error.
class Host {
 public:
  virtual ThreadState state_of_unknown_thread() = 0;
  /// Brings a tensor up to date with torch. Reading symbolic sizes fixes them, so that is on request.
  virtual void refresh(TensorImpl& tensor, bool with_sizes) = 0;
  /// Undefined on a helper thread, if this torch allocates only under the GIL.
  virtual TensorImplPtr allocate(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, size_t nbytes) = 0;
  virtual void call(HostOperator& op, const void* const* arguments, void* const* results) = 0;
  virtual void call(const OperatorHandle& op, Stack& stack) = 0;
  virtual IValue ask(HostRequest request, Stack arguments) = 0;
  virtual void set_grad_enabled(bool enabled) = 0;
  virtual void offer(const HostRegistration& registration) = 0;
  /// Lets other threads reach the host while this one is in `wait`.
  virtual void step_aside(function_ref<void()> wait) = 0;
  virtual autograd::Engine& engine() = 0;
  /// On a thread that an extension started: whether a call would soon get the GIL. It warns if not.
  virtual bool is_within_reach() = 0;
  virtual CudaHost& cuda() = 0;

 protected:
  ~Host() = default;
};

/// Null unless libminic10_python is loaded.
MINIC10_API extern Host* installed_host;
MINIC10_API void install_host(Host& host);
MINIC10_API void offer_to_host(HostRegistration registration);
/// Throws NotImplementedError without a host.
MINIC10_API Host& required_host();
inline bool is_called_by_torch() { return installed_host && effective_state().caller == Caller::Torch; }

/// On a worker of `parallel_for`: has the thread that waits for the loop step aside.
MINIC10_API void ask_caller_to_step_aside();

}  // namespace detail
MINIC10_END_NAMESPACE
