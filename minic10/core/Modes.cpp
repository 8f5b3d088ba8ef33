#include <minic10/core/Host.h>
#include <minic10/core/Modes.h>

MINIC10_BEGIN_NAMESPACE
namespace {

using detail::HostRequest;

/// A helper thread keeps its switches to itself, since reaching torch would make it wait for the GIL.
bool switches_are_torchs() {
  const detail::ThreadState state = detail::effective_state();
  return state.caller == detail::Caller::Torch && !state.is_helper;
}

}  // namespace

bool GradMode::is_enabled() { return detail::effective_state().grad_enabled; }

void GradMode::set_enabled(bool enabled) {
  if (switches_are_torchs()) detail::installed_host->set_grad_enabled(enabled);
  detail::thread_state().grad_enabled = enabled;
}

detail::ModeGuard::ModeGuard()
    : grad_enabled_(thread_state().grad_enabled),
      inference_(thread_state().inference),
      tracks_views_and_writes_(thread_state().tracks_views_and_writes) {}

detail::ModeGuard::~ModeGuard() {
  if (token_.isNone()) {
    thread_state().grad_enabled = grad_enabled_;
    thread_state().inference = inference_;
    thread_state().tracks_views_and_writes = tracks_views_and_writes_;
    return;
  }
  try {
    installed_host->ask(HostRequest::leave_guard, {token_});
  } catch (const Error& error) {
    warn(error.msg());
  }
}

void detail::ModeGuard::skip_autograd(bool and_views_and_writes) {
  if (switches_are_torchs()) {
    token_ = installed_host->ask(HostRequest::enter_below_autograd, {and_views_and_writes});
    return;
  }
  thread_state().grad_enabled = false;
  if (and_views_and_writes) thread_state().tracks_views_and_writes = false;
}

InferenceMode::InferenceMode(bool enabled) {
  if (switches_are_torchs()) {
    token_ = detail::installed_host->ask(HostRequest::enter_inference_mode, {enabled});
    return;
  }
  detail::thread_state().inference = enabled;
  detail::thread_state().grad_enabled = !enabled;
}

bool InferenceMode::is_enabled() { return detail::effective_state().inference; }

ExcludeDispatchKeyGuard::ExcludeDispatchKeyGuard(DispatchKey key) {
  if (switches_are_torchs())
    token_ = detail::installed_host->ask(HostRequest::enter_without_key, {toString(key)});
}

ExcludeDispatchKeyGuard::ExcludeDispatchKeyGuard(Feature feature) {
  if (feature.any_key == DispatchKey::Autograd)
    skip_autograd(false);
  else if (switches_are_torchs())
    token_ = detail::installed_host->ask(HostRequest::enter_without_autocast, {});
}

bool Context::deterministicAlgorithms() const {
  return detail::is_called_by_torch() &&
         detail::installed_host->ask(HostRequest::determinism, {}).elements()[0].toBool();
}

bool Context::deterministicAlgorithmsWarnOnly() const {
  return detail::is_called_by_torch() &&
         detail::installed_host->ask(HostRequest::determinism, {}).elements()[1].toBool();
}

void Context::alertNotDeterministic(std::string_view caller) const {
  if (!deterministicAlgorithms()) return;
  // Test suites look for the first half.
  const std::string message = str(
      caller, " does not have a deterministic implementation, and torch.use_deterministic_algorithms is on");
  MINIC10_CHECK(deterministicAlgorithmsWarnOnly(), message);
  detail::warn(message);
}

bool Context::allowTF32CuBLAS() const {
  return detail::is_called_by_torch() &&
         detail::installed_host->ask(HostRequest::allows_tf32_in_cublas, {}).toBool();
}

int64_t Context::cuda_device_count() {
  if (!detail::is_called_by_torch()) return 0;
  return detail::installed_host->ask(HostRequest::cuda_device_count, {}).toInt();
}

Context& globalContext() {
  static Context context;
  return context;
}

bool autocast::is_autocast_enabled(DeviceType device) {
  return switches_are_torchs() &&
         detail::installed_host->ask(HostRequest::is_autocast_enabled, {Device(device)}).toBool();
}

ScalarType autocast::get_autocast_dtype(DeviceType device) {
  return detail::required_host().ask(HostRequest::autocast_dtype, {Device(device)}).toScalarType();
}

MINIC10_END_NAMESPACE
