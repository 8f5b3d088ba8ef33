// Stands in for CUDA's runtime, its driver and cuBLAS, so that a CUDA build of torch starts without a GPU.
// Preload it, under the SONAME libcuda.so.1.
//
// Kernels are written to a journal and never run. Device memory is a range that the host cannot touch, so a
// stray read crashes; copies reach its content through a second range. Addresses and handles depend only on
// the order of the calls, so the journals of two processes can be compared.
//
// It includes no CUDA header, and so serves every CUDA major. recording_properties.cpp has what needs one.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>

namespace {

constexpr int kDevices = 2, kInvalidConfiguration = 9, kInvalidDevice = 101;
constexpr size_t kMemory = size_t{16} << 30, kAlignment = 2 << 20;

struct Extent {
  unsigned x, y, z;
  friend std::ostream& operator<<(std::ostream& text, Extent extent) {
    return text << extent.x << 'x' << extent.y << 'x' << extent.z;
  }
};

struct Launch {
  Extent grid, block;
  size_t shared;
  intptr_t stream;
};

char* reserve(int protection) {
  return static_cast<char*>(
      mmap(nullptr, kMemory + kAlignment, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

char* aligned(char* address) { return address + (-reinterpret_cast<uintptr_t>(address) & (kAlignment - 1)); }

struct Machine {
  std::mutex mutex;
  std::string journal, handed_out;
  std::atomic<bool> is_recording{true};
  std::map<const void*, std::string> kernel_names;
  char *device_memory = aligned(reserve(PROT_NONE)), *content = reserve(PROT_READ | PROT_WRITE);
  size_t used = 0;
  std::map<size_t, int> devices_by_offset;
  std::atomic<intptr_t> streams{0}, events{0};
};

// Libraries register their kernels before this one's constructors run, and use it after its destructors.
Machine& machine() {
  static auto* only = new Machine;
  return *only;
}

thread_local int current_device, last_error;
thread_local Launch configured;

size_t offset_of(const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(machine().device_memory);
}
bool is_on_device(const void* address) { return offset_of(address) < kMemory; }
char* content_of(const void* address) {
  if (is_on_device(address)) return machine().content + offset_of(address);
  return static_cast<char*>(const_cast<void*>(address));
}
const char* side_of(const void* address) { return is_on_device(address) ? "device" : "host"; }

template <class... Parts>
int note(intptr_t stream, const Parts&... parts) {
  if (!machine().is_recording) return 0;
  std::ostringstream line;
  (line << ... << parts) << " on " << current_device << '/' << stream << '\n';
  const std::lock_guard lock(machine().mutex);
  machine().journal += line.str();
  return 0;
}

template <class T>
int answer(T* place, T value) {
  *place = value;
  return 0;
}

int succeed() { return 0; }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to define.
#define DOES_NOTHING(name) \
  int name() { return 0; }
#define SAME_AS(original, name) decltype(original) name __attribute__((alias(#original)));
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

// For the tests.
const char* take_journal() {
  const std::lock_guard lock(machine().mutex);
  machine().handed_out = std::exchange(machine().journal, "");
  return machine().handed_out.c_str();
}
void set_recording(int is_on) { machine().is_recording = is_on; }
size_t device_offset(const void* address) { return offset_of(address); }

// Devices and errors.
int cudaGetDeviceCount(int* count) { return answer(count, kDevices); }
int cudaGetDevice(int* device) { return answer(device, current_device); }
int cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return last_error = kInvalidDevice;
  return answer(&current_device, device);
}
int cudaDriverGetVersion(int* version) { return answer(version, 13000); }
SAME_AS(cudaDriverGetVersion, cudaRuntimeGetVersion)
int cudaDeviceGetAttribute(int* value) { return answer(value, 1); }
int cudaDeviceCanAccessPeer(int* can) { return answer(can, 0); }
int cudaDeviceSynchronize() { return note(0, "synchronize the device"); }
int cudaGetLastError() { return std::exchange(last_error, 0); }
int cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorString(int error) {
  return error == kInvalidConfiguration ? "invalid configuration argument" : "invalid device ordinal";
}
SAME_AS(cudaGetErrorString, cudaGetErrorName)

// The driver.
DOES_NOTHING(cuInit)
int cuCtxGetCurrent(intptr_t* context) { return answer(context, intptr_t{1}); }
int cuDevicePrimaryCtxGetState(int, unsigned* flags, int* is_active) {
  *flags = 0;
  return answer(is_active, 1);
}
int cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long, int* status) {
  *function = dlsym(RTLD_DEFAULT, name);
  if (!*function) *function = reinterpret_cast<void*>(succeed);
  return status ? answer(status, 0) : 0;
}
int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long flags,
                                     int* status) {
  return cudaGetDriverEntryPoint(name, function, flags, status);
}

// Memory.
int cudaMalloc(void** address, size_t size) {
  constexpr int kOutOfMemory = 2;
  const std::lock_guard lock(machine().mutex);
  if (size > kMemory - machine().used) return last_error = kOutOfMemory;
  machine().devices_by_offset[machine().used] = current_device;
  *address = machine().device_memory + machine().used;
  machine().used += (size + kAlignment - 1) / kAlignment * kAlignment;
  return 0;
}
DOES_NOTHING(cudaFree)
int cudaHostAlloc(void** address, size_t size) { return answer(address, std::malloc(size)); }
int cudaMemGetInfo(size_t* available, size_t* total) { return answer(available, *total = kMemory); }
int cudaPointerGetAttributes(int* kind_and_device, const void* address) {
  constexpr int kUnknownToCuda = 0, kDeviceMemory = 2;
  const std::lock_guard lock(machine().mutex);
  if (!is_on_device(address)) return answer(kind_and_device, kUnknownToCuda);
  kind_and_device[1] = std::prev(machine().devices_by_offset.upper_bound(offset_of(address)))->second;
  return answer(kind_and_device, kDeviceMemory);
}
int cudaMemcpyAsync(void* to, const void* from, size_t size, int, intptr_t stream) {
  std::memmove(content_of(to), content_of(from), size);
  return note(stream, "copy ", size, " bytes from ", side_of(from), " to ", side_of(to));
}
int cudaMemcpy(void* to, const void* from, size_t size, int kind) {
  return cudaMemcpyAsync(to, from, size, kind, 0);
}
int cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t size, intptr_t stream) {
  return cudaMemcpyAsync(to, from, size, 0, stream);
}
int cudaMemsetAsync(void* to, int value, size_t size, intptr_t stream) {
  std::memset(content_of(to), value, size);
  return note(stream, "set ", size, " bytes to ", value);
}
int cudaMemset(void* to, int value, size_t size) { return cudaMemsetAsync(to, value, size, 0); }

// Streams and events. Handles up to 2 have a meaning of their own, and torch wants an even one.
int cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return answer(greatest, -5);
}
int cudaStreamCreateWithPriority(intptr_t* stream, unsigned, int priority) {
  return answer(stream, 1024 * ++machine().streams - 16 * priority);
}
int cudaStreamGetPriority(intptr_t stream, int* priority) {
  return answer(priority, -int(stream % 1024 / 16));
}
int cudaStreamSynchronize(intptr_t stream) { return note(stream, "synchronize"); }
int cudaStreamIsCapturing(intptr_t, int* status) { return answer(status, 0); }
SAME_AS(cudaStreamIsCapturing, cudaStreamGetCaptureInfo)
SAME_AS(cudaStreamIsCapturing, cudaStreamGetCaptureInfo_v2)
DOES_NOTHING(cudaStreamQuery)
DOES_NOTHING(cudaThreadExchangeStreamCaptureMode)
int cudaEventCreateWithFlags(intptr_t* event) { return answer(event, ++machine().events); }
int cudaEventRecord(intptr_t, intptr_t stream) { return note(stream, "record an event"); }
SAME_AS(cudaEventRecord, cudaEventRecordWithFlags)
int cudaStreamWaitEvent(intptr_t stream) { return note(stream, "wait for an event"); }
int cudaEventElapsedTime(float* milliseconds) { return answer(milliseconds, 0.0F); }
DOES_NOTHING(cudaEventQuery)
DOES_NOTHING(cudaEventSynchronize)
DOES_NOTHING(cudaEventDestroy)

// What nvcc makes of a kernel and of its launch.
void** __cudaRegisterFatBinary() {
  static void* module;
  return &module;
}
DOES_NOTHING(__cudaRegisterFatBinaryEnd)
DOES_NOTHING(__cudaUnregisterFatBinary)
DOES_NOTHING(__cudaRegisterVar)
DOES_NOTHING(cudaFuncSetAttribute)
void __cudaRegisterFunction(void**, const void* kernel, char*, const char* name) {
  const std::lock_guard lock(machine().mutex);
  machine().kernel_names[kernel] = name;
}
int __cudaGetKernel(const void** handle, const void* kernel) { return answer(handle, kernel); }
int __cudaPushCallConfiguration(Extent grid, Extent block, size_t shared, intptr_t stream) {
  return answer(&configured, {grid, block, shared, stream});
}
int __cudaPopCallConfiguration(Extent* grid, Extent* block, size_t* shared, intptr_t* stream) {
  *grid = configured.grid;
  *block = configured.block;
  *shared = configured.shared;
  return answer(stream, configured.stream);
}
int cudaLaunchKernel(const void* kernel, Extent grid, Extent block, void** arguments, size_t shared,
                     intptr_t stream) {
  if (grid.x * grid.y * grid.z == 0 || block.x * block.y * block.z > 1024)
    return last_error = kInvalidConfiguration;
  if (!machine().is_recording) return 0;
  const std::string& name = machine().kernel_names.at(kernel);
  // Nothing tells the sizes of the arguments. The tests' kernels are in the namespace `own`, and start with
  // the address of their result.
  std::string target;
  if (name.starts_with("_ZN3own"))
    target = " into " + std::to_string(offset_of(*static_cast<void**>(arguments[0])));
  return note(stream, "launch ", name, ' ', grid, ' ', block, ' ', shared, target);
}
SAME_AS(cudaLaunchKernel, __cudaLaunchKernel)

// cuBLAS, whose handle here holds its stream.
int cublasCreate_v2(intptr_t** handle) { return answer(handle, new intptr_t()); }
int cublasSetStream_v2(intptr_t* handle, intptr_t stream) { return answer(handle, stream); }
int cublasSscal_v2(const intptr_t* handle, int count) { return note(*handle, "cublasSscal of ", count); }
DOES_NOTHING(cublasSetWorkspace_v2)
DOES_NOTHING(cublasSetMathMode)
DOES_NOTHING(cublasDestroy_v2)

}  // extern "C"
