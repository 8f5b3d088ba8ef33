// SQLite can load extensions. A static binary must not load the libraries that it is diagnosing, so the
// link redirects dlopen here with --wrap.
extern "C" void* __wrap_dlopen(const char*, int) { return nullptr; }
