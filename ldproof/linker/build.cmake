# libdw calls into libelf, and both into zlib, which must therefore follow them in a static link.
need(libdw-dev elfutils/libdw.h dw)
need(libelf-dev libelf.h elf)
need(liblzma-dev lzma.h lzma)
need(libbz2-dev bzlib.h bz2)
# Later elfutils releases also unpack zstd sections.
find_library(zstd_LIBRARY NAMES libzstd.a)
target_link_libraries(third_party INTERFACE ${zlib_h_LIBRARY} $<$<BOOL:${zstd_LIBRARY}>:${zstd_LIBRARY}>)
