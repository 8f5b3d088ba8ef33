# ldproof-fuzz links only the layers that parse. tests/test_fuzz.py configures it, with clang and the sanitizers.
add_executable(ldproof-fuzz tests/fuzz/targets.cpp observe/audit_log.cpp)
target_link_libraries(ldproof-fuzz PRIVATE settings base elf system packages components loader logs report)
target_link_options(ldproof-fuzz PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
set_target_properties(ldproof-fuzz PROPERTIES UNITY_BUILD OFF)
