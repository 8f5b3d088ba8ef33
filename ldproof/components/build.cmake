embed(core ldproof_torch_symbols "" ${PROJECT_SOURCE_DIR}/components/torch_symbols.txt)
