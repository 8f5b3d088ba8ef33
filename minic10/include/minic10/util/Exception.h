// MINIC10_CHECK blames the caller; MINIC10_INTERNAL_ASSERT blames the code that contains it.
#pragma once

#include <minic10/util/Macros.h>

#include <exception>
#include <sstream>
#include <string>
#include <vector>

MINIC10_BEGIN_NAMESPACE

class MINIC10_API Error : public std::exception {
 public:
  explicit Error(std::string message);
  ~Error() override;

  /// "operator: message", or the message alone outside an operator.
  const char* what() const noexcept override { return what_.c_str(); }
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return message_; }

  // Note [Errors name the operator]
  // Each public operator stamps the errors that pass through it. The outermost stamp stays, so a message
  // names the operator that the user called, and the checks beneath need not know who called them.
  void set_operator(const char* name);

 private:
  std::string message_;
  std::string what_;
};

struct MINIC10_API IndexError : Error {
  using Error::Error;
};
struct MINIC10_API ValueError : Error {
  using Error::Error;
};
struct MINIC10_API TypeError : Error {
  using Error::Error;
};
struct MINIC10_API NotImplementedError : Error {
  using Error::Error;
};
struct MINIC10_API LinAlgError : Error {
  using Error::Error;
};
struct MINIC10_API OutOfMemoryError : Error {
  using Error::Error;
};
struct MINIC10_API InternalError : Error {
  using Error::Error;
};

/// Warnings go to stderr until a handler is set.
MINIC10_API void set_warning_handler(void (*handler)(const std::string& message));

/// Lets a vector be part of a message. As in libtorch, a long one is cut short.
template <class T>
std::ostream& operator<<(std::ostream& stream, const std::vector<T>& list) {
  constexpr size_t kMostShown = 100;
  for (size_t i = 0; i < list.size() && i < kMostShown; ++i) stream << (i ? " " : "") << list[i];
  if (list.size() > kMostShown) stream << " ...";
  return stream;
}

template <class... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream stream;
  ((stream << parts), ...);
  return stream.str();
}

namespace detail {

template <class T>
struct MessagePart {
  using type = const T&;
};
// Decaying literals lets messages of every length share one instantiation.
template <size_t N>
struct MessagePart<char[N]> {
  using type = const char*;
};

template <class E, class... Parts>
[[noreturn]] MINIC10_COLD void throw_joined(const char* fallback, Parts... parts) {
  std::ostringstream stream;
  ((stream << parts), ...);
  throw E(sizeof...(parts) == 0 ? std::string(fallback) : stream.str());
}

template <class E, class... Parts>
[[noreturn]] inline void fail(const char* fallback, const Parts&... parts) {
  throw_joined<E, typename MessagePart<Parts>::type...>(fallback, parts...);
}

/// Call inside a catch block. See Note [Errors name the operator].
[[noreturn]] MINIC10_API void rethrow_from(const char* operator_name);
MINIC10_API void warn(const std::string& message);

}  // namespace detail
MINIC10_END_NAMESPACE

#define MINIC10_FAIL(...) ::minic10::detail::fail<::minic10::Error>("", __VA_ARGS__)

// An `if` with no do-while around it: extensions often leave out the semicolon, which libtorch allows.
#define MINIC10_CHECK_WITH(Kind, condition, ...)                                                   \
  if (MINIC10_UNLIKELY(!(condition))) {                                                            \
    ::minic10::detail::fail<::minic10::Kind>("Expected " #condition " to be true, but got false.", \
                                             ##__VA_ARGS__);                                       \
  }
#define MINIC10_CHECK(condition, ...) MINIC10_CHECK_WITH(Error, condition, ##__VA_ARGS__)
#define MINIC10_CHECK_INDEX(condition, ...) MINIC10_CHECK_WITH(IndexError, condition, ##__VA_ARGS__)

#define MINIC10_INTERNAL_ASSERT(condition, ...)                                                     \
  MINIC10_CHECK_WITH(InternalError, condition,                                                      \
                     "internal assertion `" #condition "` failed at " __FILE__ ":", __LINE__, ". ", \
                     ##__VA_ARGS__)
