# How each library is built: once, as objects, which go into both a shared library and a static archive.

find_package(Threads REQUIRED)

# The ABI's number. It changes together with the inline namespace in Macros.h.
set(MINIC10_SOVERSION 0)

function(minic10_publish target name)
  add_library(minic10::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY MINIC10_PUBLISHED ${target})
endfunction()

add_library(minic10_headers INTERFACE)
target_include_directories(minic10_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${generated}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(minic10_headers INTERFACE cxx_std_17)
minic10_publish(minic10_headers headers)

# minic10_add_library(NAME [EXPORT_NAME name] [ABOVE library] SOURCES ...)
# Makes NAME_objects, the shared NAME, NAME_archive, and NAME_static, which links the whole of that archive.
function(minic10_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORT_NAME;ABOVE" SOURCES)
  add_library(${name}_objects OBJECT ${arg_SOURCES})
  target_link_libraries(${name}_objects PRIVATE minic10_headers)
  target_include_directories(${name}_objects PRIVATE ${PROJECT_SOURCE_DIR} ${generated})
  target_compile_options(${name}_objects PRIVATE -fno-semantic-interposition -fno-plt)
  # Few large units compile much faster than many small ones, and inline across the files.
  set_target_properties(${name}_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${arg_SOURCES} PROPERTIES UNITY_GROUP ${name})

  add_library(${name} SHARED $<TARGET_OBJECTS:${name}_objects>)
  target_link_libraries(${name} PUBLIC minic10_headers ${arg_ABOVE} PRIVATE Threads::Threads)
  # The map also hides the standard library's templates, which -fvisibility does not.
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,--as-needed,--enable-new-dtags)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON LINK_DEPENDS ${exports})

  add_library(${name}_archive STATIC $<TARGET_OBJECTS:${name}_objects>)
  set_target_properties(${name}_archive PROPERTIES OUTPUT_NAME ${name})
  if(NOT arg_EXPORT_NAME)
    return()
  endif()

  set_target_properties(${name} PROPERTIES SOVERSION ${MINIC10_SOVERSION})
  add_library(${name}_static INTERFACE)
  target_link_libraries(${name}_static INTERFACE
    "$<LINK_LIBRARY:WHOLE_ARCHIVE,minic10::${arg_EXPORT_NAME}_archive>" minic10_headers Threads::Threads)
  if(arg_ABOVE)
    target_link_libraries(${name}_static INTERFACE ${arg_ABOVE}_static)
  endif()
  minic10_publish(${name} ${arg_EXPORT_NAME})
  minic10_publish(${name}_archive ${arg_EXPORT_NAME}_archive)
  minic10_publish(${name}_static ${arg_EXPORT_NAME}_static)
endfunction()
