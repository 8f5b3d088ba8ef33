find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)

add_executable(bench_openblas EXCLUDE_FROM_ALL openblas.cpp)
target_link_libraries(bench_openblas PRIVATE PkgConfig::OPENBLAS)
add_custom_target(minic10_bench_programs DEPENDS bench_openblas)

# compare.py builds these itself, with the same flags for both libraries. They are listed for clang-tidy.
add_library(minic10_bench_sources OBJECT EXCLUDE_FROM_ALL operators.cpp training.cpp ../examples/fit/fit.cpp ../examples/hello/hello.cpp
  ../examples/version/version.cpp)
target_link_libraries(minic10_bench_sources PRIVATE minic10::torch)
