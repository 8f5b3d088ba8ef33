#include "python/Session.h"

#include <dlfcn.h>
#include <minic10/core/Parallel.h>

#include <future>
#include <thread>

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

using detail::Caller;
using detail::ThreadState;

constexpr size_t kMostHeld = 8;

/// What the latest call from torch found, for the threads that an extension starts itself.
struct LatestCall {
  int16_t thread_count;
  ScalarType default_dtype;
  bool exists : 1, grad_enabled : 1, inference : 1;
};
std::atomic<LatestCall> latest_call;

void publish(const ThreadState& state) {
  latest_call.store(
      {int16_t(state.thread_count), state.default_dtype, true, state.grad_enabled, state.inference},
      std::memory_order_relaxed);
}

bool is_in_openmp_region() {
  static const auto in_parallel = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_in_parallel"));
  return in_parallel && in_parallel();
}

/// An extension's thread that has taken the GIL is known to Python, but runs none of its code.
bool is_pythons_thread() {
  return PyGILState_GetThisThreadState() && (!PyGILState_Check() || PyEval_GetFrame());
}

/// See Note [Code outside calls].
void sample_outside_calls(void* erased) {
  ThreadState& state = *static_cast<ThreadState*>(erased);
  const Torch* torch = Torch::if_imported();
  if (!torch) return;
  torch->sample(state);
  state.caller = Caller::Torch;
  state.in_mode = true;
  publish(state);
}

/// An extension's own thread cannot ask the holder of the GIL to step aside, and that may be waiting for it.
/// Python has no way to wait for the GIL with a time limit, so another thread tries first.
std::shared_future<void> try_the_gil() {
  std::packaged_task<void()> attempt([] { PyGILState_Release(PyGILState_Ensure()); });
  std::shared_future<void> done = attempt.get_future();
  std::thread(std::move(attempt)).detach();
  return done;
}

void check_that_the_gil_gets_free() {
  constexpr auto kPatience = std::chrono::seconds(10);
  MINIC10_CHECK(try_the_gil().wait_for(kPatience) == std::future_status::ready,
                "this thread needs torch, and another has held the GIL for ", kPatience.count(),
                " s; use at::parallel_for, or release the GIL with py::gil_scoped_release while threads run");
}

using Callable = std::function<Object(ArrayRef<PyObject*>, PyObject*)>;

}  // namespace

Session::Session(const Torch* torch)
    : lists_(spare_lists_ ? std::exchange(spare_lists_, nullptr) : new Lists) {
  ThreadState state{
      .caller = torch ? Caller::Torch : Caller::Minic10, .grad_enabled = own_grad_enabled, .session = this};
  if (torch) {
    torch->sample(state);
    publish(state);
  }
  end_epoch();
  state_ = state;
  if (!torch) return;
  if (!guarded(false, [] { return refresh_kept_if_few(), true; })) PyErr_Clear();  // a use will say it again
}

Session::~Session() {
  is_unwinding_to_torch = state_.caller == Caller::Torch && std::uncaught_exceptions() > 0;
  if (PyErr_Occurred())
    run_with_gil([](void* self) { static_cast<Session*>(self)->settle(); }, this);
  else if (!guarded(false, [&] { return settle(), true; }))
    PyErr_WriteUnraisable(nullptr);
  state_ = outer_;
  if (outer_.caller == Caller::Torch) publish(outer_);
  if (!spare_lists_ && lists_->held.empty() && lists_->watched.empty()) spare_lists_ = lists_.release();
}

void Session::settle() {
  report_writes();
  while (!lists_->held.empty()) {
    TensorImplPtr tensor = std::move(lists_->held.back());
    lists_->held.pop_back();
    if (lists_->spare.size() < kMostHeld && clear_for_reuse(tensor))
      lists_->spare.push_back(std::move(tensor));
    else
      watch(tensor->storage());
  }
  while (!lists_->watched.empty()) {
    const intrusive_ptr<StorageImpl> storage = lists_->watched.back().lock();
    lists_->watched.pop_back();
    if (storage) keep(storage);
  }
  end_epoch();
}

TensorImplPtr Session::take_spare_tensor() {
  const ThreadState& state = detail::thread_state();
  if (!state.session || state.is_helper) return {};
  std::vector<TensorImplPtr>& spare = static_cast<Session*>(state.session)->lists_->spare;
  if (spare.empty()) return {};
  TensorImplPtr tensor = std::move(spare.back());
  spare.pop_back();
  return tensor;
}

void Session::resample() {
  ThreadState& state = detail::thread_state();
  if (state.caller != Caller::Torch || state.is_helper) return;
  Torch::get().sample(state);
  publish(state);
}

void Session::publish_grad_mode(bool enabled) {
  ThreadState state = detail::effective_state();
  state.grad_enabled = enabled;
  publish(state);
}

bool Session::is_outside_calls() {
  return detail::thread_state().caller == Caller::Unknown && detail::has_source_for_libtorch &&
         is_pythons_thread() && !is_in_released_call();
}

ThreadState Session::state_of_unknown_thread() {
  ThreadState state = detail::thread_state();
  if (state.is_helper || !Py_IsInitialized()) return state;
  if (is_pythons_thread()) {
    if (is_outside_calls()) run_with_gil(sample_outside_calls, &state);
    return state;
  }
  const LatestCall latest = latest_call.load(std::memory_order_relaxed);
  if (!latest.exists) return state;
  state.caller = Caller::Torch;
  state.is_helper = state.is_extensions_own = true;
  state.default_dtype = latest.default_dtype;
  state.thread_count = latest.thread_count;
  if (is_in_openmp_region()) {
    state.grad_enabled &= latest.grad_enabled;
    state.inference |= latest.inference;
  }
  return state;
}

bool Session::can_reach_torch_soon() {
  if (PyGILState_Check() || PyGILState_GetThisThreadState()) return true;
  constexpr auto kPatience = std::chrono::milliseconds(100);
  static std::mutex mutex;
  static auto* latest_attempt = new std::shared_future<void>;
  const std::lock_guard lock(mutex);
  // While the last attempt still waits, the same thread still holds the GIL.
  if (latest_attempt->valid() &&
      latest_attempt->wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return false;
  *latest_attempt = try_the_gil();
  if (latest_attempt->wait_for(kPatience) == std::future_status::ready) return true;
  detail::warn(
      "a thread of this extension could not get the GIL, so minic10 ran an operator whose ties, strides or "
      "16-bit "
      "rounding may differ from torch's; use at::parallel_for, or release the GIL with "
      "py::gil_scoped_release");
  return false;
}

void Session::watch(const Storage& storage) {
  Session* session = current();
  if (!session) return keep(storage.getWeakStorageImpl().lock());
  std::vector<WeakStorage>& list = session->lists_->watched;
  if (list.size() == list.capacity() && list.size() >= 64) {
    std::erase_if(list, [](const WeakStorage& entry) { return entry.expired(); });
    list.reserve(2 * list.size());
  }
  list.push_back(storage.getWeakStorageImpl());
}

void Session::watch(const TensorImplPtr& tensor, Role role) {
  Session* session = role == Role::ArgumentOrResult ? current() : nullptr;
  if (session && session->lists_->held.size() < kMostHeld)
    session->lists_->held.push_back(tensor);
  else
    watch(tensor->storage());
}

bool Session::find_recent(function_ref<bool(const StorageImpl&)> matches) {
  constexpr size_t kMostSearched = 32;
  for (Session* session = current(); session; session = session->outer()) {
    for (const TensorImplPtr& tensor : session->lists_->held)
      if (matches(*tensor->storage().unsafeGetStorageImpl())) return true;
    // The arguments are at the start of the list, and what an operator might return is at its end.
    const std::vector<WeakStorage>& list = session->lists_->watched;
    for (size_t i = 0; i < list.size(); ++i) {
      if (i == kMostSearched) i = std::max(i, list.size() - kMostSearched);
      if (const auto storage = list[i].lock(); storage && matches(*storage)) return true;
    }
  }
  return false;
}

void Session::for_each_watched(function_ref<void(StorageImpl&)> visit) {
  std::vector<Storage> alive;  // visiting may add to the lists
  for (Session* session = current(); session; session = session->outer()) {
    for (const TensorImplPtr& tensor : session->lists_->held) alive.push_back(tensor->storage());
    for (const WeakStorage& entry : session->lists_->watched)
      if (auto storage = entry.lock()) alive.emplace_back(std::move(storage));
  }
  for (const Storage& storage : alive) visit(*storage.unsafeGetStorageImpl());
}

TorchScope::TorchScope() {
  MINIC10_CHECK(Py_IsInitialized(), "this needs torch, and Python is not running");
  const bool has_gil = PyGILState_Check();
  if (!has_gil && !PyGILState_GetThisThreadState()) {
    if (in_parallel_region() && !detail::effective_state().is_extensions_own)
      detail::ask_caller_to_step_aside();
    else
      check_that_the_gil_gets_free();
  }
  // From here on the thread runs Python, which must not change how it is treated.
  if (MINIC10_UNLIKELY(detail::thread_state().caller == Caller::Unknown))
    own_state_ = std::exchange(detail::thread_state(), detail::effective_state());
  if (!has_gil) gil_ = PyGILState_Ensure();
}

TorchScope::~TorchScope() {
  if (gil_) PyGILState_Release(*gil_);
  if (own_state_) detail::thread_state() = *own_state_;
}

void set_torch_grad_mode(bool enabled) {
  const Torch& torch = Torch::get();
  if (torch.shim)
    torch.shim->set_grad_enabled(enabled);
  else
    torch.call("set_grad_enabled", to_bool(enabled));
}

void lend_grad_mode_to_torch() {
  const ThreadState& state = detail::thread_state();
  if (MINIC10_UNLIKELY(state.is_helper)) set_torch_grad_mode(state.grad_enabled);
}

Object make_callable(Callable body) {
  static PyTypeObject* type = nullptr;
  const ternaryfunc call = [](PyObject* self, PyObject* positional, PyObject* keywords) {
    return guarded([&] {
      const Session session(&Torch::get());
      return Boxing<Callable>::of(self)(items_of(positional), keywords);
    });
  };
  if (!type)
    type = make_type("minic10.Kernel", sizeof(Boxing<Callable>),
                     {slot(Py_tp_dealloc, Boxing<Callable>::destroy), slot(Py_tp_call, call)});
  return Boxing<Callable>::make(type, std::move(body));
}

}  // namespace python
MINIC10_END_NAMESPACE
