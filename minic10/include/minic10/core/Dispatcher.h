// The table of operators and their kernels. Libraries add to it as they load; see Library.h.
//
// Note [Built-in operators skip the table]
// On CPU tensors a built-in operator calls its kernel directly. Any other tensor sends the call here, boxed,
// which is how a back end takes over.
#pragma once

#include <minic10/core/FunctionSchema.h>

MINIC10_BEGIN_NAMESPACE

class OperatorHandle;
template <class Signature>
class TypedOperatorHandle;

struct KernelFunction {
  void (*call)(const KernelFunction& self, const OperatorHandle& op, Stack& stack) = nullptr;
  void (*function)() = nullptr;   // a plain function, its type erased
  std::shared_ptr<void> functor;  // or a callable object
  int arity = -1;                 // -1 for a kernel that reads the stack itself
};

struct OperatorName {
  std::string name;
  std::string overload_name;
};

namespace detail {
struct OperatorEntry;
}

/// Stays valid for the life of the process.
class MINIC10_API OperatorHandle {
 public:
  explicit OperatorHandle(detail::OperatorEntry* entry) : entry_(entry) {}

  const FunctionSchema& schema() const;
  bool hasKernelForDispatchKey(DispatchKey key) const;
  /// Whether it comes from a library that takes attached tensors, or from torch itself.
  bool belongs_to_host() const;
  void callBoxedForDispatchKey(DispatchKey key, Stack& stack) const;
  /// Chooses the kernel by the devices of the arguments. Inside torch, torch's dispatcher chooses.
  void callBoxed(Stack& stack) const;
  void callBoxed(Stack* stack) const { callBoxed(*stack); }
  /// Needs <minic10/ops/Library.h>.
  template <class Signature>
  TypedOperatorHandle<Signature> typed() const {
    return TypedOperatorHandle<Signature>(*this);
  }

 private:
  detail::OperatorEntry* entry_;
};

/// Undoes its registration when the last copy goes.
using Registration = std::shared_ptr<void>;

class MINIC10_API Dispatcher final {
 public:
  static Dispatcher& singleton();

  /// Inside torch, these two also find the operators that torch has.
  std::optional<OperatorHandle> findSchema(const OperatorName& name);
  OperatorHandle findSchemaOrThrow(const char* name, const char* overload_name);
  /// The operators whose full names start with `prefix`, in the order of their definition.
  std::vector<OperatorHandle> findAll(std::string_view prefix);

  Registration registerDef(FunctionSchema schema);
  /// May come before the definition, since static initialisers run in no fixed order.
  Registration registerImpl(const std::string& full_name, DispatchKey key, KernelFunction kernel);
  /// Serves every operator that has no kernel for `key`.
  Registration registerFallback(DispatchKey key, KernelFunction kernel);

  /// See `OperatorHandle::belongs_to_host`. It comes before the operator's first registration.
  void give_to_host(const std::string& full_name);

  /// Runs `define` when a name that starts with `prefix` is first mentioned, so loading costs nothing.
  void defer(const char* prefix, void (*define)());

  /// Hears of each operator as it is defined, and again whenever it gains a kernel, but not of deferred ones.
  using Listener = void (*)(const OperatorHandle& op);
  void addListener(Listener listener);

 private:
  Dispatcher() = default;
};

MINIC10_END_NAMESPACE
