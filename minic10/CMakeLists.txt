cmake_minimum_required(VERSION 3.25)

file(READ include/minic10/core/Version.h version_header)
string(REGEX MATCH "kVersionMajor = ([0-9]+);[^;]*kVersionMinor = ([0-9]+);" _ "${version_header}")
project(minic10 VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} LANGUAGES C CXX)

option(MINIC10_PYTHON "Build the Python package" OFF)
option(MINIC10_DEVELOP "Build the tests, benchmarks and examples" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h)
if(NOT HIGHWAY_INCLUDE_DIR)
  message(FATAL_ERROR "minic10 needs Highway's headers to build. Install libhwy-dev (Debian, Ubuntu), "
                      "highway-devel (Fedora) or libhwy (conda-forge), or set HIGHWAY_INCLUDE_DIR.")
endif()

if(MINIC10_PYTHON)
  set(python_components Development.Module)
endif()
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter ${python_components})

# Generated while configuring, so that editors and clang-tidy find the files before anything is built.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB generator_inputs codegen/*.py codegen/*.in ops/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs} include/minic10/core/Version.h)
execute_process(COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/codegen/generate.py ${generated}
                COMMAND_ERROR_IS_FATAL ANY)

include(cmake/Libraries.cmake)
include(cmake/GlobalDeps.cmake)

minic10_add_library(minic10 EXPORT_NAME core SOURCES
  util/Exception.cpp util/intrusive_ptr.cpp
  core/Cuda.cpp core/Device.cpp core/DeviceGuard.cpp core/Dispatcher.cpp core/FunctionSchema.cpp core/Generator.cpp core/Geometry.cpp
  core/Host.cpp core/IValue.cpp core/Modes.cpp core/Parallel.cpp
  core/Scalar.cpp core/ScalarType.cpp core/Storage.cpp core/TensorImpl.cpp core/ThreadLocals.cpp
  core/Version.cpp)
string(TOLOWER "${CMAKE_BUILD_TYPE}" build_type)
target_compile_definitions(minic10_objects PRIVATE MINIC10_VERSION_STRING="${PROJECT_VERSION} \(${build_type}\)")
# The thread pool's workers never end, so their code must stay mapped.
target_link_options(minic10 PRIVATE LINKER:-z,nodelete)
target_link_libraries(minic10 PRIVATE ${CMAKE_DL_LIBS})

set(engine autograd/Edges.cpp autograd/Function.cpp autograd/FunctionNode.cpp autograd/Gradients.cpp autograd/Graph.cpp
  autograd/Leaves.cpp autograd/OperatorNode.cpp autograd/OwnEngine.cpp autograd/Pass.cpp autograd/Recording.cpp)
set(formulas autograd/Derivatives.cpp autograd/MatrixFormulas.cpp autograd/PointwiseFormulas.cpp
  autograd/ReductionFormulas.cpp autograd/ShapeFormulas.cpp)
set(decompositions cpu/Bands.cpp cpu/Block.cpp cpu/Reflectors.cpp cpu/Spectral.cpp cpu/Triangular.cpp
  ops/LeastSquares.cpp ops/Norms.cpp ops/Solves.cpp ops/Spectra.cpp)
set(composites ops/CompositeMath.cpp ops/CompositeShapes.cpp ops/Contractions.cpp ops/Losses.cpp)
minic10_add_library(minic10_cpu EXPORT_NAME cpu ABOVE minic10 SOURCES
  ops/Arithmetic.cpp ops/Copy.cpp ops/Elementwise.cpp ops/Factories.cpp ops/Indexing.cpp ops/Library.cpp
  ops/LinearAlgebra.cpp ops/Lines.cpp ops/Operators.cpp ops/Output.cpp ops/Print.cpp ops/Random.cpp
  ops/Rearrange.cpp ops/Reductions.cpp ops/Registration.cpp ops/Reshape.cpp ops/Statistics.cpp ops/Subscripts.cpp
  ops/Views.cpp ops/PointwiseKernels.cpp ops/HostOperators.cpp ops/ReleasedIndexing.cpp ops/ReleasedLinalg.cpp
  ops/ReleasedGradients.cpp ops/Routing.cpp ${engine} ${formulas} ${decompositions} ${composites}
  cpu/Copy.cpp cpu/Pointwise.cpp cpu/Simd.cpp cpu/StridedIterator.cpp cpu/Sum.cpp)
target_include_directories(minic10_cpu_objects SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
# Integers wrap, as they do in libtorch, and one storage may be viewed as several dtypes.
target_compile_options(minic10_cpu_objects PRIVATE -fwrapv -fno-strict-aliasing -fno-math-errno -fno-trapping-math)
set_source_files_properties(ops/HostOperators.cpp ops/Operators.cpp ops/Registration.cpp cpu/Simd.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(ops/HostOperators.cpp ops/Registration.cpp PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(cpu/Copy.cpp cpu/Pointwise.cpp ops/PointwiseKernels.cpp cpu/StridedIterator.cpp cpu/Sum.cpp
                            PROPERTIES UNITY_GROUP kernels)
set_source_files_properties(ops/Library.cpp ops/ReleasedGradients.cpp ops/ReleasedIndexing.cpp ops/ReleasedLinalg.cpp
                            ops/Routing.cpp PROPERTIES UNITY_GROUP host)
foreach(group engine formulas decompositions composites)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_source_files_properties(cpu/Simd.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast
  COMPILE_DEFINITIONS "HWY_IS_DEBUG_BUILD=0;HWY_DISABLE_PCLMUL_AES;HWY_DISABLE_F16C;HWY_COMPILE_ALL_ATTAINABLE;HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128|HWY_SCALAR)")

include(compat/Forwarders.cmake)
foreach(suffix "" _static)
  add_library(minic10_torch${suffix} INTERFACE)
  target_include_directories(minic10_torch${suffix} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compat> $<BUILD_INTERFACE:${generated}/compat>
    $<INSTALL_INTERFACE:include/minic10/compat>)
  minic10_publish(minic10_torch${suffix} torch${suffix})
  target_link_libraries(minic10_torch${suffix} INTERFACE minic10::cpu${suffix})
endforeach()

include(cmake/Install.cmake)
if(MINIC10_PYTHON)
  add_subdirectory(python)
endif()
if(MINIC10_DEVELOP)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
