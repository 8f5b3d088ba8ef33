#include <minic10/core/Version.h>

MINIC10_BEGIN_NAMESPACE

const char* version_string() { return MINIC10_VERSION_STRING; }

MINIC10_END_NAMESPACE
