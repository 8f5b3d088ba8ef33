find_package(GTest REQUIRED)

add_executable(minic10_tests EXCLUDE_FROM_ALL
  cpp/autograd_test.cpp cpp/compat_test.cpp cpp/device_helpers_test.cpp cpp/dispatcher_test.cpp cpp/errors_test.cpp
  cpp/intrusive_ptr_test.cpp cpp/parallel_test.cpp cpp/tensor_test.cpp cpp/values_test.cpp)
target_link_libraries(minic10_tests PRIVATE minic10::torch GTest::gtest_main)
target_compile_options(minic10_tests PRIVATE $<$<CONFIG:Release>:-O0>)
set_target_properties(minic10_tests PROPERTIES UNITY_BUILD ON)

# For the sanitizers. test_kit.py compares its output with libtorch's.
add_executable(minic10_parity EXCLUDE_FROM_ALL fixtures/parity.cpp)
target_link_libraries(minic10_parity PRIVATE minic10::torch)

add_custom_target(minic10_test_programs DEPENDS minic10_tests)

# The tests compile these themselves, as a user would. They are listed for clang-tidy and editors.
if(MINIC10_PYTHON)
  add_library(minic10_listed_sources OBJECT EXCLUDE_FROM_ALL
    fixtures/backend.cpp fixtures/both_ways.cpp fixtures/by_hand.cpp fixtures/probe.cpp ../bench/hosted.cpp
    ../examples/nms/nms.cpp)
  target_link_libraries(minic10_listed_sources PRIVATE minic10::torch minic10_pybind11)
  target_compile_definitions(minic10_listed_sources PRIVATE TORCH_EXTENSION_NAME=nms)
  set_target_properties(minic10_listed_sources PROPERTIES UNITY_BUILD ON)
  # It has a module of the same name as the example.
  set_source_files_properties(fixtures/both_ways.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  # clang-tidy 14 cannot read CUDA 13's device headers, so it gets the host's side alone.
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND)
    add_library(minic10_listed_cuda_sources OBJECT EXCLUDE_FROM_ALL
      cuda/bindings.cpp cuda/recording_properties.cpp cuda/recording_runtime.cpp)
    target_link_libraries(minic10_listed_cuda_sources PRIVATE minic10::torch minic10_pybind11 CUDA::toolkit)
    target_compile_definitions(minic10_listed_cuda_sources PRIVATE TORCH_EXTENSION_NAME=on_gpu)
    set_target_properties(minic10_listed_cuda_sources PROPERTIES UNITY_BUILD OFF)
  endif()
endif()
