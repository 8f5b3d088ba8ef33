#include <minic10/util/Exception.h>

#include <atomic>
#include <cstdio>

MINIC10_BEGIN_NAMESPACE

Error::Error(std::string message) : message_(std::move(message)), what_(message_) {}
Error::~Error() = default;

void Error::set_operator(const char* name) { what_ = std::string(name) + ": " + message_; }

void detail::rethrow_from(const char* operator_name) {
  try {
    throw;
  } catch (Error& error) {
    error.set_operator(operator_name);
    throw;
  }
}

static std::atomic<void (*)(const std::string&)> warning_handler{nullptr};

void set_warning_handler(void (*handler)(const std::string&)) { warning_handler = handler; }

void detail::warn(const std::string& message) {
  if (const auto handler = warning_handler.load()) return handler(message);
  std::fprintf(stderr, "Warning: %s\n", message.c_str());
}

MINIC10_END_NAMESPACE
