# libtorch spreads its API over many headers. Here one header has all of a layer, and the others lead to it.

function(minic10_forward target)
  foreach(header ${ARGN})
    file(CONFIGURE OUTPUT ${generated}/compat/${header}.h CONTENT "#pragma once\n#include <${target}>\n")
  endforeach()
endfunction()

function(minic10_forward_folder target folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  minic10_forward(${target} ${ARGN})
endfunction()

minic10_forward_folder(c10/core/Names.h c10/core
  Allocator CPUAllocator Device DeviceGuard DeviceType DispatchKey DispatchKeySet GradMode InferenceMode Layout
  MemoryFormat Scalar ScalarType Storage StorageImpl SymInt SymIntArrayRef TensorImpl TensorOptions
  UndefinedTensorImpl WrapDimMinimal)
minic10_forward_folder(c10/core/Names.h c10/util
  ArrayRef BFloat16 BFloat16-math DimVector Exception FunctionRef Half MaybeOwned Optional OptionalArrayRef
  SmallVector StringUtil accumulate intrusive_ptr irange qint32 quint8 string_view typeid)
minic10_forward_folder(c10/core/Names.h c10/core impl/LocalDispatchKeySet)
minic10_forward_folder(c10/core/Names.h c10/macros Export Macros)
minic10_forward_folder(ATen/ATen.h ATen
  Context Device DeviceGuard DimVector Formatting Functions Layout NativeFunctions Operators Parallel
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

# <ATen/ops/NAME.h> for every operator.
file(STRINGS ${generated}/function_names.txt function_names REGEX "^[a-z_]")
minic10_forward_folder(ATen/ATen.h ATen/ops ${function_names} from_blob tensor)
