# libtorch spreads its API over many headers. Here one header has all of a layer, and the others lead to it.

function(minic10_forward target)
  foreach(header ${ARGN})
    if(NOT header MATCHES "[.]cuh$")
      string(APPEND header .h)
    endif()
    file(CONFIGURE OUTPUT ${generated}/compat/${header} CONTENT "#pragma once\n#include <${target}>\n")
  endforeach()
endfunction()

function(minic10_forward_folder target folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  minic10_forward(${target} ${ARGN})
endfunction()

minic10_forward_folder(c10/core/Names.h c10/core
  Allocator CPUAllocator Device DeviceGuard DeviceType DispatchKey DispatchKeySet GradMode InferenceMode Layout
  MemoryFormat Scalar ScalarType Storage StorageImpl Stream SymInt SymIntArrayRef TensorImpl TensorOptions
  UndefinedTensorImpl WrapDimMinimal)
minic10_forward_folder(c10/core/Names.h c10/util
  ArrayRef BFloat16 DimVector Exception FunctionRef Half MaybeOwned Optional OptionalArrayRef
  SmallVector StringUtil accumulate intrusive_ptr irange qint32 quint8 string_view typeid
  Float8_e4m3fn Float8_e4m3fnuz Float8_e5m2 Float8_e5m2fnuz Float8_e8m0fnu)
minic10_forward_folder(c10/core/Names.h c10/core impl/LocalDispatchKeySet)
minic10_forward_folder(c10/core/Names.h c10/macros Export Macros)
minic10_forward_folder(ATen/ATen.h ATen
  ArrayRef Storage Context Device DeviceGuard DimVector Formatting Functions Layout NativeFunctions Operators Parallel
  CPUGeneratorImpl Generator Scalar ScalarType Tensor TensorAccessor TensorIndexing TensorOperators TensorOptions Utils WrapDimUtils)
minic10_forward_folder(ATen/ATen.h ATen/core
  Formatting Reduction Generator LegacyTypeDispatch List Scalar ScalarType Tensor TensorAccessor TensorBase TensorBody grad_mode)
minic10_forward_folder(ATen/NumericUtils.h ATen ceil_div)
minic10_forward_folder(torch/nn/functional.h torch/nn/functional
  activation conv embedding fold linear normalization padding upsampling vision)
minic10_forward_folder(ATen/AccumulateType.h ATen OpMathType)
minic10_forward_folder(torch/library.h ATen/core Dict ivalue stack dispatch/Dispatcher op_registration/op_registration)
minic10_forward_folder(torch/autograd.h torch/csrc/autograd
  VariableTypeUtils autograd custom_function function grad_mode variable generated/variable_factories)
minic10_forward_folder(torch/all.h torch script special csrc/api/include/torch/all)
minic10_forward_folder(torch/types.h torch cuda utils serialize/tensor csrc/api/include/torch/types)
minic10_forward_folder(torch/extension.h torch python csrc/utils/pybind)
minic10_forward_folder(ATen/cuda/CUDAContext.h ATen/cuda CUDAContextLight CUDAUtils)
minic10_forward_folder(ATen/cuda/CUDAGeneratorImpl.h ATen
  CUDAGeneratorImpl cuda/CUDAGraphsUtils.cuh cuda/PhiloxCudaState cuda/PhiloxUtils.cuh cuda/detail/UnpackRaw.cuh)
minic10_forward(c10/cuda/CUDAEvent.h ATen/cuda/CUDAEvent)
minic10_forward(ATen/cuda/CUDAApplyUtils.cuh ATen/cuda/ApplyGridUtils.cuh)
minic10_forward(ATen/cuda/detail/IndexUtils.cuh ATen/cuda/detail/TensorInfo.cuh ATen/native/CanUse32BitIndexMath)
minic10_forward(ATen/cuda/Atomic.cuh THC/THCAtomics.cuh)
minic10_forward(ATen/cuda/DeviceUtils.cuh THC/THCDeviceUtils.cuh)

# <ATen/ops/NAME.h> for every operator.
file(STRINGS ${generated}/function_names.txt function_names REGEX "^[a-z_]")
minic10_forward_folder(ATen/ATen.h ATen/ops ${function_names} from_blob tensor)
