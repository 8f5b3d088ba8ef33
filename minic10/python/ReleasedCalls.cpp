// Tells the functions of released binaries from other code outside calls. See Note [Code outside calls].
//
// Such a binary says when a function starts, but not when an exception ends it. So a call is known by the
// Python instruction that made it, and is over once the thread is at another.
#include "python/Object.h"
// After Python.h.
#include <frameobject.h>

#include <algorithm>

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

struct CallSite {
  const PyFrameObject* frame = nullptr;
  int instruction = 0;

  static CallSite current() {
    PyFrameObject* frame = PyEval_GetFrame();
    if (!frame) return {};
#if PY_VERSION_HEX >= 0x030B0000
    return {frame, PyFrame_GetLasti(frame)};
#else
    return {frame, frame->f_lasti};
#endif
  }
  bool operator==(const CallSite&) const = default;
};

struct OpenCalls {
  static constexpr size_t kMost = 16;
  CallSite sites[kMost];  // the innermost last
  size_t count = 0;

  size_t find(const PyFrameObject* frame) const {
    return std::find_if(sites, sites + count, [&](const CallSite& site) { return site.frame == frame; }) -
           sites;
  }
};
thread_local constinit OpenCalls open_calls;

}  // namespace

void enter_released_call() {
  OpenCalls& calls = open_calls;
  const CallSite site = CallSite::current();
  // An earlier call from this frame has ended, and so have those inside it.
  calls.count = calls.find(site.frame);
  if (calls.count == OpenCalls::kMost) std::copy(calls.sites + 1, calls.sites + calls.count--, calls.sites);
  calls.sites[calls.count++] = site;
}

void leave_released_call() {
  OpenCalls& calls = open_calls;
  if (calls.count > 0) calls.count = calls.find(PyEval_GetFrame());
}

bool is_in_released_call() {
  const OpenCalls& calls = open_calls;
  if (calls.count == 0) return false;
  if (!PyGILState_Check()) return true;
  const CallSite site = CallSite::current();
  const size_t index = calls.find(site.frame);
  return index < calls.count && calls.sites[index] == site;
}

}  // namespace python
MINIC10_END_NAMESPACE
