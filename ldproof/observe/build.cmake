# It runs inside other programs' loaders, so it has no libc, no TLS and no relocations to other files.
add_library(audit MODULE observe/audit/module.cpp)
target_include_directories(audit PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(audit PRIVATE -O2 -Wall -Wextra -ffreestanding -fno-builtin -fno-exceptions -fno-rtti
  -fno-stack-protector -fno-sanitize=all -fvisibility=hidden -U_FORTIFY_SOURCE -mgeneral-regs-only
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-mno-outline-atomics> $<$<BOOL:${LDPROOF_WERROR}>:-Werror>)
target_link_options(audit PRIVATE -nostdlib -fno-sanitize=all -s LINKER:-z,defs,-z,noexecstack,--hash-style=both)
set_target_properties(audit PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
embed(core ldproof_audit_module audit ${PROJECT_BINARY_DIR}/libaudit.so)
