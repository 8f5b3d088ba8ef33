# Two components: "cpp" is the C++ kit for a prefix, and "python" is the content of the wheel.
# Nothing that is installed holds an absolute path, so the prefix can move.

include(CMakePackageConfigHelpers)

# minic10_install_headers(FOLDER OPTIONS...)
function(minic10_install_headers folder)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${generated}/include/ DESTINATION ${folder} ${ARGN})
  # Off the usual include path, where <torch/torch.h> would hide libtorch's.
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/compat ${generated}/compat DESTINATION ${folder}/minic10 ${ARGN}
          FILES_MATCHING PATTERN *.h PATTERN *.cuh)
endfunction()

# minic10_install_torch_config(PREFIX OPTIONS...)
function(minic10_install_torch_config prefix)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/TorchConfig.cmake ${PROJECT_SOURCE_DIR}/cmake/TorchConfigVersion.cmake
                ${PROJECT_SOURCE_DIR}/cmake/TorchCuda.cmake
          DESTINATION ${prefix}/share/minic10/Torch ${ARGN})
endfunction()

get_property(published GLOBAL PROPERTY MINIC10_PUBLISHED)
install(TARGETS ${published} EXPORT minic10
        LIBRARY DESTINATION lib COMPONENT cpp ARCHIVE DESTINATION lib COMPONENT cpp)
minic10_install_headers(include COMPONENT cpp)
minic10_install_torch_config(. COMPONENT cpp)

install(EXPORT minic10 NAMESPACE minic10:: FILE minic10Targets.cmake DESTINATION lib/cmake/minic10 COMPONENT cpp)
write_basic_package_version_file(minic10ConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/minic10Config.cmake cmake/GlobalDeps.cmake ${PROJECT_BINARY_DIR}/minic10ConfigVersion.cmake
        DESTINATION lib/cmake/minic10 COMPONENT cpp)

foreach(package minic10 minic10-torch)
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig COMPONENT cpp)
endforeach()
