embed(core ldproof_debian_libraries "" ${PROJECT_SOURCE_DIR}/packages/debian_libraries.txt)
