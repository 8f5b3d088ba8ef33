#include <dlfcn.h>
#include <minic10/core/Host.h>
#include <minic10/core/Modes.h>

#include <mutex>

MINIC10_BEGIN_NAMESPACE
namespace {

struct WaitingRegistrations {
  std::mutex mutex;
  std::vector<detail::HostRegistration> list;
};

WaitingRegistrations& waiting_registrations() {
  static auto* waiting = new WaitingRegistrations;
  return *waiting;
}

template <class Signature>
Signature* python_function(const char* name) {
  return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name));
}

/// A library that was built without Python's headers may still be loaded by torch.ops.load_library. The host
/// is then in the Python package.
void import_the_package_if_under_python() {
  static std::atomic<bool> tried{false};
  const auto is_initialised = python_function<int()>("Py_IsInitialized");
  if (!is_initialised || !is_initialised() || tried.exchange(true)) return;
  const int gil = python_function<int()>("PyGILState_Ensure")();
  if (!python_function<void*(const char*)>("PyImport_ImportModule")("minic10"))
    python_function<void()>("PyErr_Clear")();
  python_function<void(int)>("PyGILState_Release")(gil);
  if (!detail::installed_host) {
    detail::warn(
        "this library's operators will not be in torch.ops: that takes the Python package minic10, and a "
        "library that links minic10's shared libraries");
  }
}

}  // namespace

detail::Host* detail::installed_host = nullptr;
std::atomic<bool> detail::has_source_for_libtorch{false};

bool detail::announce_source_for_libtorch() noexcept { return has_source_for_libtorch = true; }

detail::ThreadState detail::effective_state() {
  const ThreadState& state = thread_state();
  if (state.caller != Caller::Unknown || !installed_host) return state;
  return installed_host->state_of_unknown_thread();
}

void detail::install_host(Host& host) {
  std::unique_lock lock(waiting_registrations().mutex);
  installed_host = &host;
  const std::vector<HostRegistration> earlier = std::exchange(waiting_registrations().list, {});
  lock.unlock();
  for (const HostRegistration& registration : earlier) host.offer(registration);
}

void detail::offer_to_host(HostRegistration registration) {
  if (!installed_host) import_the_package_if_under_python();
  std::unique_lock lock(waiting_registrations().mutex);
  if (!installed_host) return waiting_registrations().list.push_back(std::move(registration));
  lock.unlock();
  installed_host->offer(registration);
}

detail::Host& detail::required_host() {
  MINIC10_CHECK_WITH(NotImplementedError, installed_host,
                     "minic10 leaves this to torch, so it works only in an extension that torch has loaded");
  return *installed_host;
}

void detail::refresh(TensorImpl& tensor, bool with_sizes) { installed_host->refresh(tensor, with_sizes); }

MINIC10_END_NAMESPACE
