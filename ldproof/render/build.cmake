embed(core ldproof_page "" ${PROJECT_SOURCE_DIR}/render/report.html)
