# Targets: minic10::core, minic10::cpu and minic10::torch (cpu with libtorch's header names), each also as
# <name>_static. The static ones need CMake 3.24.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/minic10Targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/GlobalDeps.cmake)
