# minic10_add_global_deps(BACKEND LIBRARY...)
#
# Some libraries, MPI for one, load plugins that expect their symbols in the global scope. This builds an empty
# lib<BACKEND>_global_deps.so that only lists them. Install it beside the back end: minic10.load_library opens it
# with RTLD_GLOBAL first, and the back end itself stays local.
function(minic10_add_global_deps backend)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${backend}_global_deps.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${backend}_global_deps SHARED ${source})
  target_link_libraries(${backend}_global_deps PRIVATE ${ARGN})
  target_link_options(${backend}_global_deps PRIVATE LINKER:--no-as-needed)
  set_target_properties(${backend}_global_deps PROPERTIES INSTALL_RPATH $ORIGIN)
endfunction()
