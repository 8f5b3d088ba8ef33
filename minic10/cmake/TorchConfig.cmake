# find_package(Torch) on minic10. It is off the usual search path, where it would hide libtorch's: pass
# -DCMAKE_PREFIX_PATH=PREFIX/share/minic10, which for the Python package is minic10.cmake_prefix_path.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

get_filename_component(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(TORCH_INCLUDE_DIRS "${TORCH_INSTALL_PREFIX}/include/minic10/compat" "${TORCH_INSTALL_PREFIX}/include")
set(TORCH_LIBRARY torch)
set(TORCH_LIBRARIES torch)
set(TORCH_CXX_FLAGS "")

if(NOT TARGET torch)
  set(minic10_lib "${TORCH_INSTALL_PREFIX}/lib")
  add_library(torch INTERFACE IMPORTED)
  set_target_properties(torch PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${TORCH_INCLUDE_DIRS}"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_LINK_LIBRARIES "${minic10_lib}/libminic10_cpu.so.0;${minic10_lib}/libminic10.so.0;Threads::Threads"
    # See Note [DT_RPATH under Python].
    INTERFACE_LINK_OPTIONS "LINKER:--disable-new-dtags")
  # Authors also ask for libtorch's parts by these names.
  foreach(part torch_cpu torch_cuda torch_library c10 c10_cuda torch_python)
    add_library(${part} INTERFACE IMPORTED)
    set_target_properties(${part} PROPERTIES INTERFACE_LINK_LIBRARIES torch)
  endforeach()

  if(EXISTS "${minic10_lib}/libminic10_python.so")
    # With libtorch, a module may leave its bindings to be found at import. A program has no Python.
    set_property(TARGET torch APPEND PROPERTY INTERFACE_LINK_LIBRARIES
      "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:${minic10_lib}/libminic10_python.so>")
    # The usual find_library(TORCH_PYTHON_LIBRARY torch_python ...) then has its answer.
    set(TORCH_PYTHON_LIBRARY "${minic10_lib}/libminic10_python.so" CACHE FILEPATH "minic10's exchange with Python")
  endif()
  unset(minic10_lib)
  include("${CMAKE_CURRENT_LIST_DIR}/TorchCuda.cmake")
endif()
