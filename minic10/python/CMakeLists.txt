# libminic10_python.so, minic10._C, and the "python" component, which is the content of the wheel.

execute_process(COMMAND ${Python_EXECUTABLE} -c "import pybind11; print(pybind11.get_include(), end='')"
                OUTPUT_VARIABLE pybind11_include COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "from importlib.metadata import files; print(*[f.locate() for f in files('pybind11') if f.name == 'LICENSE'], end='')"
  OUTPUT_VARIABLE pybind11_license COMMAND_ERROR_IS_FATAL ANY)

execute_process(COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/codegen/split_pybind11.py
                        ${pybind11_include}/pybind11 ${generated}/bundled/pybind11 COMMAND_ERROR_IS_FATAL ANY)
add_library(minic10_pybind11 STATIC PrebuiltPybind11.cpp)
target_include_directories(minic10_pybind11 SYSTEM PUBLIC ${generated}/bundled ${Python_INCLUDE_DIRS})
target_compile_options(minic10_pybind11 PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(minic10_pybind11 PROPERTIES CXX_STANDARD 17)

# minic10_embed(NAME FILE...): joins Python files into one module, as a C++ string in NAME.inc.
function(minic10_embed name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(future "from __future__ import annotations")
  set(joined "${future}\n")
  foreach(file ${ARGN})
    file(READ ${file} source)
    string(REPLACE "${future}" "" source "${source}")
    string(APPEND joined "${source}")
  endforeach()
  file(CONFIGURE OUTPUT ${generated}/${name}.inc CONTENT "R\"python(@joined@)python\"\n" @ONLY)
endfunction()

minic10_embed(host host.py torch_bridge.py)
minic10_embed(torch_host torch_host/autograd.py torch_host/compiler.py torch_host/cuda.py torch_host/layout.py
              torch_host/operators.py torch_host/requests.py torch_host/tensors.py)

set(attaching Attachment.cpp Block.cpp CudaAllocation.cpp Session.cpp Torch.cpp TorchCuda.cpp TorchEngine.cpp
              TorchHost.cpp TorchOperators.cpp TorchValues.cpp)
minic10_add_library(minic10_python ABOVE minic10_cpu SOURCES
  Autograd.cpp Call.cpp Export.cpp Import.cpp Module.cpp Object.cpp Operator.cpp ReleasedCalls.cpp TensorType.cpp
  Values.cpp ${attaching})
set_source_files_properties(${attaching} PROPERTIES UNITY_GROUP attaching)
target_include_directories(minic10_python_objects SYSTEM PRIVATE ${Python_INCLUDE_DIRS})

Python_add_library(_C MODULE WITH_SOABI _C.c)
target_link_libraries(_C PRIVATE minic10_python)
# Note [DT_RPATH under Python]
# conda's Python finds its own, newer libstdc++ through its DT_RPATH, which an object with DT_RUNPATH does not
# search. Imported first, such an object would load the system's libstdc++, and torch could then not be imported.
foreach(target _C minic10_python)
  target_link_options(${target} PRIVATE LINKER:--as-needed,--disable-new-dtags)
endforeach()
set_target_properties(_C PROPERTIES
  INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _C DESTINATION minic10 ${wheel})
# A wheel cannot hold symbolic links, so each library is there once, under its SONAME.
foreach(library minic10 minic10_cpu minic10_python)
  install(FILES $<TARGET_SONAME_FILE:${library}> $<TARGET_FILE:${library}_archive> DESTINATION minic10/lib ${wheel})
endforeach()
install(DIRECTORY minic10 DESTINATION . ${wheel} PATTERN __pycache__ EXCLUDE PATTERN _names.pyi EXCLUDE)
install(FILES ${generated}/__init__.pyi ${generated}/_names.py DESTINATION minic10 ${wheel})
minic10_install_headers(minic10/include ${wheel})
minic10_install_torch_config(minic10 ${wheel})
# Casters.h specialises pybind11's templates, so the package brings the release that it was built with.
install(DIRECTORY ${generated}/bundled/pybind11 DESTINATION minic10/include ${wheel})
install(FILES $<TARGET_FILE:minic10_pybind11> DESTINATION minic10/lib ${wheel})
install(FILES ${pybind11_license} DESTINATION minic10/include/pybind11 ${wheel})
