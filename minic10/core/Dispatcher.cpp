#include <minic10/core/Dispatcher.h>
#include <minic10/core/Host.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

MINIC10_BEGIN_NAMESPACE

// Calls read these slots without a lock, so what a slot ever pointed to stays allocated.
struct detail::OperatorEntry {
  std::atomic<const FunctionSchema*> schema{nullptr};
  std::atomic<const KernelFunction*> kernels[kDispatchKeyCount] = {};
  std::atomic<bool> belongs_to_host{false};
  bool is_defined = false;
  bool is_defined_by_host = false;
  bool is_deferred = false;
  size_t serial = 0;
};

namespace {

using Entry = detail::OperatorEntry;
using KernelSlot = std::atomic<const KernelFunction*>;

struct Registry {
  std::recursive_mutex mutex;
  std::map<std::string, Entry, std::less<>> operators;
  std::list<FunctionSchema> schemas;
  std::list<KernelFunction> kernels;
  KernelSlot fallbacks[kDispatchKeyCount] = {};
  std::vector<std::pair<std::string_view, void (*)()>> deferred;
  std::vector<Dispatcher::Listener> listeners;
  bool running_deferred = false;

  /// Takes the lock, and first defines whatever was deferred and may match `name`.
  std::unique_lock<std::recursive_mutex> open(std::string_view name) {
    std::unique_lock lock(mutex);
    for (auto& [prefix, define] : deferred) {
      if (!define || !(name.starts_with(prefix) || prefix.starts_with(name))) continue;
      running_deferred = true;
      std::exchange(define, nullptr)();
      running_deferred = false;
    }
    return lock;
  }

  Registration install(KernelSlot& slot, KernelFunction kernel) {
    KernelFunction* kept = &kernels.emplace_back(std::move(kernel));
    slot = kept;
    return {&slot, [kept](KernelSlot* filled) {
              *filled = nullptr;
              kept->functor.reset();
            }};
  }

  /// Listeners may run Python, so they are called without the lock.
  void announce(Entry& entry, std::unique_lock<std::recursive_mutex>& lock) {
    if (!entry.is_defined || entry.is_deferred) return;
    const auto audience = listeners;
    lock.unlock();
    for (auto listener : audience) listener(OperatorHandle(&entry));
  }
};

Registry& registry() {
  static auto* instance = new Registry;  // libraries deregister during exit, in any order
  return *instance;
}

void check_arity(const FunctionSchema& schema, const KernelFunction* kernel) {
  MINIC10_CHECK(!kernel || kernel->arity < 0 || size_t(kernel->arity) == schema.arguments.size(),
                schema.full_name(), ": the schema has ", schema.arguments.size(),
                " arguments but the kernel takes ", kernel->arity);
}

DispatchKeySet keys_of(const IValue& value) {
  DispatchKeySet keys;
  // The CPU kernel of a built-in operator passes torch's tensors on to torch, whatever their device.
  if (value.isTensor() && !value.toTensorBase().has_trait(StorageImpl::kHosted))
    return value.toTensorBase().key_set();
  if (value.isList())
    for (const IValue& element : value.toListRef()) keys = keys | keys_of(element);
  if (value.kind() == IValue::Kind::Options)
    keys = keys.add(dispatch_key_of(value.toTensorOptions().device().type()));
  return keys;
}

bool requires_grad(const IValue& value) {
  if (value.isTensor()) return value.toTensorBase().unsafeGetTensorImpl()->requires_grad();
  return value.isList() && std::ranges::any_of(value.toListRef(), requires_grad);
}

/// The kernel that records an operator of the user's for minic10's own engine, if one is needed.
const KernelFunction* autograd_kernel(const Entry& entry, DispatchKey back_end, ArrayRef<IValue> arguments) {
  const KernelFunction* kernel = nullptr;
  if (back_end == DispatchKey::CPU) kernel = entry.kernels[int(DispatchKey::AutogradCPU)];
  if (back_end == DispatchKey::Meta) kernel = entry.kernels[int(DispatchKey::AutogradMeta)];
  if (back_end == DispatchKey::PrivateUse1) kernel = entry.kernels[int(DispatchKey::AutogradPrivateUse1)];
  if (!kernel) kernel = entry.kernels[int(DispatchKey::Autograd)];
  if (!kernel || !detail::thread_state().records()) return nullptr;
  return std::ranges::any_of(arguments, requires_grad) ? kernel : nullptr;
}

}  // namespace

const FunctionSchema& OperatorHandle::schema() const { return *entry_->schema; }

bool OperatorHandle::hasKernelForDispatchKey(DispatchKey key) const { return entry_->kernels[int(key)]; }

bool OperatorHandle::belongs_to_host() const { return entry_->belongs_to_host; }

void OperatorHandle::callBoxedForDispatchKey(DispatchKey key, Stack& stack) const {
  const KernelFunction* kernel = entry_->kernels[int(key)];
  MINIC10_CHECK_WITH(NotImplementedError, kernel, schema().full_name(), " has no ", key, " kernel");
  check_arity(schema(), kernel);
  kernel->call(*kernel, *this, stack);
}

void OperatorHandle::callBoxed(Stack& stack) const {
  const size_t arity = schema().arguments.size();
  MINIC10_CHECK(stack.size() >= arity, schema().full_name(), " takes ", arity, " arguments, not ",
                stack.size());
  if (belongs_to_host() && detail::is_called_by_torch()) return detail::installed_host->call(*this, stack);
  DispatchKeySet keys(DispatchKey::CPU);
  for (size_t i = stack.size() - arity; i < stack.size(); ++i) keys = keys | keys_of(stack[i]);
  const DispatchKey key = keys.highestPriorityTypeId();

  if (const KernelFunction* kernel =
          autograd_kernel(*entry_, key, ArrayRef<IValue>(stack).slice(stack.size() - arity)))
    return kernel->call(*kernel, *this, stack);
  for (DispatchKey candidate : {key, DispatchKey::CompositeExplicitAutograd, DispatchKey::CatchAll})
    if (const KernelFunction* kernel = entry_->kernels[int(candidate)])
      return kernel->call(*kernel, *this, stack);
  const KernelFunction* fallback = registry().fallbacks[int(key)];
  MINIC10_CHECK_WITH(NotImplementedError, fallback, schema().full_name(), " has no kernel for the ", key,
                     " back end");
  fallback->call(*fallback, *this, stack);
}

Dispatcher& Dispatcher::singleton() {
  static Dispatcher instance;
  return instance;
}

std::optional<OperatorHandle> Dispatcher::findSchema(const OperatorName& name) {
  const std::string full_name = name.overload_name.empty() ? name.name : name.name + "." + name.overload_name;
  auto lock = registry().open(name.name);
  const auto found = registry().operators.find(full_name);
  if (found != registry().operators.end() && (found->second.is_defined || found->second.is_defined_by_host))
    return OperatorHandle(&found->second);

  lock.unlock();
  if (!detail::is_called_by_torch()) return std::nullopt;
  const IValue text =
      detail::installed_host->ask(detail::HostRequest::schema_of, {name.name, name.overload_name});
  if (text.isNone()) return std::nullopt;
  FunctionSchema schema = parse_schema(text.toStringRef());
  lock.lock();
  Entry& entry = registry().operators[full_name];
  entry.schema = &registry().schemas.emplace_back(std::move(schema));
  entry.is_defined_by_host = entry.belongs_to_host = true;
  return OperatorHandle(&entry);
}

OperatorHandle Dispatcher::findSchemaOrThrow(const char* name, const char* overload_name) {
  const auto found = findSchema({name, overload_name});
  MINIC10_CHECK(found, "no operator ", name, *overload_name ? "." : "", overload_name, " is defined");
  return *found;
}

std::vector<OperatorHandle> Dispatcher::findAll(std::string_view prefix) {
  const auto lock = registry().open(prefix);
  std::map<size_t, Entry*> by_serial;
  auto& operators = registry().operators;
  for (auto it = operators.lower_bound(prefix); it != operators.end() && it->first.starts_with(prefix); ++it)
    if (it->second.is_defined) by_serial[it->second.serial] = &it->second;
  std::vector<OperatorHandle> handles;
  handles.reserve(by_serial.size());
  for (const auto& [serial, entry] : by_serial) handles.emplace_back(entry);
  return handles;
}

Registration Dispatcher::registerDef(FunctionSchema schema) {
  auto lock = registry().open(schema.name);
  Entry& entry = registry().operators[schema.full_name()];
  MINIC10_CHECK(!entry.is_defined, schema.full_name(), " is defined twice");
  for (const KernelSlot& kernel : entry.kernels) check_arity(schema, kernel);
  entry.schema = &registry().schemas.emplace_back(std::move(schema));
  entry.is_defined = true;
  entry.is_deferred = registry().running_deferred;
  entry.serial = registry().schemas.size();
  Registration registration(&entry, [](Entry* defined) {
    const std::lock_guard relock(registry().mutex);
    defined->is_defined = false;
  });
  registry().announce(entry, lock);
  return registration;
}

Registration Dispatcher::registerImpl(const std::string& full_name, DispatchKey key, KernelFunction kernel) {
  auto lock = registry().open(full_name);
  Entry& entry = registry().operators[full_name];
  MINIC10_CHECK(!entry.kernels[int(key)], full_name, " already has a ", key, " kernel");
  if (entry.is_defined) check_arity(*entry.schema, &kernel);
  Registration registration = registry().install(entry.kernels[int(key)], std::move(kernel));
  registry().announce(entry, lock);
  return registration;
}

Registration Dispatcher::registerFallback(DispatchKey key, KernelFunction kernel) {
  const std::lock_guard lock(registry().mutex);
  MINIC10_CHECK(!registry().fallbacks[int(key)], "the ", key, " back end already has a fallback");
  return registry().install(registry().fallbacks[int(key)], std::move(kernel));
}

void Dispatcher::give_to_host(const std::string& full_name) {
  const auto lock = registry().open(full_name);
  registry().operators[full_name].belongs_to_host = true;
}

void Dispatcher::defer(const char* prefix, void (*define)()) {
  const std::lock_guard lock(registry().mutex);
  registry().deferred.emplace_back(prefix, define);
}

void Dispatcher::addListener(Listener listener) {
  std::vector<OperatorHandle> earlier;
  {
    const std::lock_guard lock(registry().mutex);
    registry().listeners.push_back(listener);
    for (auto& [name, entry] : registry().operators)
      if (entry.is_defined && !entry.is_deferred) earlier.emplace_back(&entry);
  }
  for (const OperatorHandle& op : earlier) listener(op);
}

MINIC10_END_NAMESPACE
