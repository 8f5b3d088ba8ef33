# The libraries that ldproof links, as the target `third_party`. Whatever is absent is named by its Debian package.
add_library(third_party INTERFACE)
set(absent_packages "")

# need(PACKAGE HEADER [LIBRARY]): without LIBRARY it is header-only.
function(need package header)
  string(MAKE_C_IDENTIFIER "${header}" id)
  find_path(${id}_FOLDER ${header})
  if(ARGC GREATER 2)
    find_library(${id}_LIBRARY NAMES lib${ARGV2}.a)
  endif()
  if(NOT ${id}_FOLDER OR (ARGC GREATER 2 AND NOT ${id}_LIBRARY))
    set(absent_packages ${absent_packages} ${package} PARENT_SCOPE)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY LDPROOF_LINKED_PACKAGES ${package})
  target_include_directories(third_party SYSTEM INTERFACE ${${id}_FOLDER})
  target_link_libraries(third_party INTERFACE ${${id}_LIBRARY})
endfunction()

need(libcli11-dev CLI/CLI.hpp)
need(libfmt-dev fmt/core.h)
need(libiberty-dev libiberty/demangle.h iberty)
need(libsqlite3-dev sqlite3.h sqlite3)
need(libssl-dev openssl/sha.h crypto)
need(libminizip-dev minizip/unzip.h minizip)
need(zlib1g-dev zlib.h z)

# Debian ships fmt as a shared library only. Using that where it is allowed saves compile time.
if(LDPROOF_STATIC)
  target_compile_definitions(third_party INTERFACE FMT_HEADER_ONLY)
else()
  target_link_libraries(third_party INTERFACE fmt)
endif()
