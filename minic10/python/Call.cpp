#include "python/Call.h"

#include <minic10/core/Parallel.h>

#include <algorithm>
#include <bit>
#include <cstring>

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

thread_local Call* innermost_call = nullptr;

constexpr char kNoAutograd[] =
    "an argument requires grad, and this function has no autograd for torch's tensors, so the gradient would "
    "be lost; call this inside a torch.autograd.Function or under torch.no_grad(), or detach the argument";

uint64_t mix_bytes(uint64_t hash, const char* bytes, size_t count) {
  const auto mix = [](uint64_t state, const char* from, size_t size) {
    uint64_t word = 0;
    std::memcpy(&word, from, size);
    return std::rotl((state ^ word) * 0x9e3779b97f4a7c15, 29);
  };
  uint64_t lanes[4] = {hash, 1, 2, 3};
  size_t done = 0;
  for (; done + sizeof lanes <= count; done += sizeof lanes)
    for (size_t i = 0; i < 4; ++i) lanes[i] = mix(lanes[i], bytes + done + 8 * i, 8);
  for (; done + 8 <= count; done += 8) lanes[0] = mix(lanes[0], bytes + done, 8);
  for (; done < count; ++done) lanes[1] = mix(lanes[1], bytes + done, 1);
  return lanes[0] + lanes[1] + lanes[2] + lanes[3];
}

// A write through a raw pointer leaves no trace but the bytes. Reading all of a large tensor twice could cost
// more than the call, so beyond 16 KiB this looks at evenly spaced cache lines.
uint64_t fingerprint(const Storage& storage) {
  constexpr size_t kLine = 64, kLines = 256;
  const auto* bytes = static_cast<const char*>(storage.data());
  if (storage.nbytes() <= kLine * kLines) return mix_bytes(0, bytes, storage.nbytes());
  uint64_t hash = 0;
  for (size_t i = 0; i < kLines; ++i)
    hash = mix_bytes(hash, bytes + (storage.nbytes() - kLine) * i / (kLines - 1), kLine);
  return hash;
}

uint64_t whole_fingerprint(const Storage& storage) {
  return mix_bytes(0, static_cast<const char*>(storage.data()), storage.nbytes());
}

/// Under libtorch, torch.set_num_threads governs an extension too; DataLoader workers rely on that. Asking
/// torch would slow the smallest calls, which hardly gain from threads anyway.
void follow_torchs_thread_count(const Tensor& argument) {
  constexpr int64_t kSmallest = 1024;
  static int64_t followed = std::getenv("MINIC10_NUM_THREADS") ? -1 : 0;
  if (followed < 0 || argument.numel() < kSmallest) return;
  const int64_t count = to_integer(host("torch_thread_count", "()").get());
  if (std::exchange(followed, count) != count) set_num_threads(int(count));
}

Object view_of_original(const char* function, PyObject* original, const Tensor& view) {
  return host(function, "(OOOL)", original, to_tuple(view.sizes()).get(), to_tuple(view.strides()).get(),
              static_cast<long long>(view.storage_offset()));
}

}  // namespace

Call::Call(Framework fallback)
    : outer_(std::exchange(innermost_call, this)), frame_(PyEval_GetFrame()), framework_(fallback) {
  is_unwinding_to_torch = false;
}

Call::~Call() {
  innermost_call = outer_;
  // Only after an exception is there anything left. What was written until then still counts.
  if (!lent_.empty()) run_with_gil([](void* self) { static_cast<Call*>(self)->finish(); }, this);
}

Call* Call::current() {
  Call* call = innermost_call;
  return call && call->frame_ == PyEval_GetFrame() ? call : nullptr;
}

void Call::enter_again() {
  if (Call* call = current()) ++call->depth;
}

Framework Call::framework() const {
  return framework_ != Framework::None ? framework_
                                       : Framework(to_integer(host("default_framework", "()").get()));
}

Tensor Call::import(PyObject* object) {
  constexpr size_t kMostWorthSearching = 16;
  for (size_t i = 0; i < std::min(lent_.size(), kMostWorthSearching); ++i)
    if (lent_[i].object.get() == object) return lent_[i].tensor;
  const Framework framework = framework_of(object);
  if (lent_.empty() || framework == Framework::Torch) framework_ = framework;

  Tensor own = framework == Framework::Minic10 ? unwrap(object) : Tensor();
  if (accepts_meta) {
    const Object geometry = host("meta_geometry", "(O)", object);
    const auto list = [&](int index) {
      DimVector values;
      for (PyObject* value : items_of(items_of(geometry.get())[index])) values.push_back(to_integer(value));
      return values;
    };
    own = empty_strided(list(0), list(1),
                        device(kMeta).dtype(ScalarType(to_integer(items_of(geometry.get())[2]))));
  }
  Imported found =
      own.defined() ? Imported() : import_memory(object, framework, framework == Framework::Torch);
  const bool tracked = found.requires_grad && !below_autograd && host("is_grad_enabled", "()").is_true();

  if (lent_.empty()) lent_.reserve(4);
  Lent& lent = lent_.emplace_back();
  lent.object = Object::borrow(object);
  if (own.defined()) return lent.tensor = own;
  const Imported& imported = lent.imported = std::move(found);
  lent.tensor = imported.memory;
  imported.owner->in_call.store(true, std::memory_order_relaxed);
  if (imported.read_only || !imported.is_direct()) lend_stand_in(lent);
  if (tracked || imported.read_only) {
    auto* owner = static_cast<Foreign*>(lent.tensor.storage().unsafeGetStorageImpl()->owner());
    owner->refusal = tracked ? kNoAutograd : "its memory belongs to a read-only array";
  }
  tracks_gradients_ |= tracked;

  lent.storage = lent.tensor.storage();
  lent.sizes.assign(lent.tensor.sizes().begin(), lent.tensor.sizes().end());
  lent.strides.assign(lent.tensor.strides().begin(), lent.tensor.strides().end());
  lent.data = lent.storage.data();
  lent.is_out = true;
  if (!lent.tensor.is_same(imported.memory))
    lent.fingerprint = whole_fingerprint(lent.storage);
  else if (framework == Framework::Torch)
    lent.fingerprint = fingerprint(lent.storage);
  if (framework == Framework::Torch) follow_torchs_thread_count(lent.tensor);
  return lent.tensor;
}

// A read-only array is copied too: nothing stops C++ from writing through a pointer, and its pages may be
// mapped read-only or shared with a `bytes` object.
void Call::lend_stand_in(Lent& lent) {
  lent.tensor = lent.imported.resolve(lent.imported.memory);
  lent.tensor.storage().unsafeGetStorageImpl()->set_owner(make_intrusive<Foreign>(Py_None, Framework::Other));
}

void Call::mark_written(const Tensor& tensor) {
  for (const Lent& lent : lent_)
    if (lent.tensor.is_same(tensor) && lent.imported.owner) lent.imported.owner->written = true;
}

PyObject* Call::argument_of(const Tensor& tensor) const {
  const auto found =
      std::ranges::find_if(lent_, [&](const Lent& lent) { return lent.tensor.is_same(tensor); });
  return found == lent_.end() ? nullptr : found->object.get();
}

Object Call::result(const Tensor& tensor) const {
  if (!tensor.defined()) return Object::borrow(Py_None);
  if (PyObject* argument = argument_of(tensor)) return Object::borrow(argument);
  MINIC10_CHECK(!tracks_gradients_ || !tensor.is_floating_point(), kNoAutograd);

  switch (framework()) {
    case Framework::Torch:
      // A view that torch makes itself shares the version counter of its base.
      for (const Lent& lent : lent_)
        if (lent.storage.is_alias_of(tensor.storage()) && lent.data == lent.storage.data() &&
            lent.imported.is_direct() && lent.imported.owner->framework == Framework::Torch &&
            tensor.dtype() == lent.tensor.dtype())
          return view_of_original("torch_view", lent.object.get(), tensor);
      return to_torch(tensor);
    case Framework::NumPy: return to_numpy(tensor);
    case Framework::Other:
      return host("like", "(OO)", lent_.empty() ? Py_None : lent_[0].object.get(), wrap(tensor).get());
    default: return wrap(tensor);
  }
}

/// Returns whether `resize_`, `set_` or the like moved the tensor to other memory.
bool Call::pass_on_new_geometry(const Lent& lent) {
  const Tensor& now = lent.tensor;
  const bool moved = !now.storage().is_alias_of(lent.storage) || lent.storage.data() != lent.data;
  if (!moved && now.sizes() == lent.sizes && now.strides() == lent.strides && now.storage_offset() == 0)
    return false;
  MINIC10_CHECK(lent.imported.owner->framework == Framework::Torch && lent.imported.is_direct(),
                "an argument of shape ", lent.sizes, " was changed in place to shape ", now.sizes(),
                ", which only a plain torch tensor allows");
  if (moved)
    host(now.storage().is_alias_of(lent.storage) ? "torch_grow" : "torch_set", "(OO)", lent.object.get(),
         to_torch(now).get());
  else
    view_of_original("torch_restride", lent.object.get(), now);
  return moved;
}

void Call::collect_writes(Lent& lent) {
  const Imported& imported = lent.imported;
  Foreign& owner = *imported.owner;
  owner.in_call.store(false, std::memory_order_release);
  if (lent.tensor.is_same(imported.memory)) {
    // A later call may write to a kept parameter, as an optimiser's step does.
    owner.refusal = nullptr;
    if (owner.framework == Framework::Torch && !owner.written)
      owner.written = lent.storage.data() != lent.data || fingerprint(lent.storage) != lent.fingerprint;
    return;
  }
  lent.is_out = false;
  pass_on_new_geometry(lent);
  // Not against the owner's memory, which another argument may have changed.
  if (whole_fingerprint(lent.storage) == lent.fingerprint) return;
  MINIC10_CHECK(!imported.read_only, "the function wrote to a read-only array, which was left unchanged");
  imported.memory.copy_(imported.resolve(lent.tensor));
}

void Call::take_back(Lent& lent) {
  Foreign& owner = *lent.imported.owner;
  if (pass_on_new_geometry(lent)) return;
  if (owner.written) owner.report_write();

  // If C++ has kept the tensor or a view of it, the memory must outlive `tensor.data = ...` in Python.
  lent.tensor.reset();
  lent.imported.memory.reset();
  if (owner.framework != Framework::Torch || owner.held.release) return;
  if (lent.storage.unique()) {
    Py_CLEAR(owner.held.object);  // cheaper here, where the GIL is known to be held
    return;
  }
  owner.held.resource = host("alias", "(O)", lent.object.get()).release();
  owner.held.release = [](void* alias) { Py_DECREF(static_cast<PyObject*>(alias)); };
}

void Call::finish() {
  const OutsideTorch outside;
  // If one throws, the destructor goes on with the others. All reading comes first, because growing one
  // argument frees memory that another may view.
  for (Lent& lent : lent_)
    if (lent.is_out && !std::exchange(lent.is_collected, true)) collect_writes(lent);
  for (; !lent_.empty(); lent_.pop_back())
    if (std::exchange(lent_.back().is_out, false)) take_back(lent_.back());
}

bool is_tensor(PyObject* object) noexcept {
  const bool found = guarded(false, [&] { return framework_of(object) != Framework::None; });
  if (!found) PyErr_Clear();
  return found;
}

bool import_argument(PyObject* object, Tensor* tensor, PyObject** call) noexcept {
  const OutsideTorch outside;
  return guarded(false, [&] {
    Call* current = Call::current();
    if (!current) {
      const auto end = [](PyObject* capsule) {
        delete static_cast<Call*>(PyCapsule_GetPointer(capsule, nullptr));
      };
      *call =
          Object::own(PyCapsule_New(current = std::make_unique<Call>().release(), nullptr, end)).release();
    }
    *tensor = current->import(object);
    return true;
  });
}

PyObject* export_result(const Tensor& tensor) noexcept {
  const OutsideTorch outside;
  const Call* call = Call::current();
  return guarded([&] { return call ? call->result(tensor) : Call().result(tensor); });
}

void enter_call() noexcept {
  enter_released_call();  // newer binaries call open_session
  Call::enter_again();
}

bool leave_call() noexcept {
  leave_released_call();
  Call* call = Call::current();
  return !call || --call->depth > 0 || guarded(false, [&] { return call->finish(), true; });
}

}  // namespace python
MINIC10_END_NAMESPACE
