// A label for torch's profiler, which changes no result.
#pragma once

#define RECORD_FUNCTION(...) static_cast<void>(0)
#define RECORD_USER_SCOPE(...) static_cast<void>(0)
