// The part of recording_runtime.cpp that is compiled against the headers of each CUDA major in the process.
// Each major has a layout of its own for the answer, and a name of its own for the function.
#include <cuda_runtime_api.h>

#include <algorithm>

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {.name = "recording device"};
  properties->major = 9;
  properties->totalGlobalMem = size_t{16} << 30;
  properties->multiProcessorCount = 100 + device;
  properties->warpSize = 32;
  properties->sharedMemPerBlock = 48 << 10;
  properties->maxThreadsPerBlock = 1024;
  properties->maxThreadsPerMultiProcessor = 2048;
  std::fill_n(properties->maxGridSize, 3, 65535);
  std::fill_n(properties->maxThreadsDim, 3, 1024);
  return cudaSuccess;
}
