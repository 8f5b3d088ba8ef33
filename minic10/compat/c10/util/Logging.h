// glog's macros, as libtorch has them without glog: warnings and worse go to stderr, and FATAL throws.
#pragma once

#include <minic10/util/Exception.h>

#include <cstdio>

MINIC10_BEGIN_NAMESPACE
namespace compat {

inline constexpr int GLOG_INFO = 0, GLOG_WARNING = 1, GLOG_ERROR = 2, GLOG_FATAL = 3;

inline int FLAGS_caffe2_log_level = GLOG_WARNING;
inline void ShowLogInfoToStderr() { FLAGS_caffe2_log_level = GLOG_INFO; }

class LogMessage {
 public:
  LogMessage(const char* file, int line, int severity) : severity_(severity) {
    stream_ << '[' << "VIWEF"[severity < 0 ? 0 : severity + 1] << ' ' << file << ':' << line << "] ";
  }
  ~LogMessage() noexcept(false) {  // NOLINT(bugprone-exception-escape): only here is the message complete
    if (severity_ == GLOG_FATAL) throw Error(stream_.str());
    if (severity_ >= FLAGS_caffe2_log_level) std::fprintf(stderr, "%s\n", stream_.str().c_str());
  }
  std::ostream& stream() { return stream_; }

 private:
  int severity_;
  std::ostringstream stream_;
};

/// Makes `stream << ...` a void expression, with an operator that binds less tightly than `<<`.
struct LogEnd {
  void operator&(const std::ostream&) const {}
};

}  // namespace compat
MINIC10_END_NAMESPACE

// Sources count on libtorch's printing of these. Only in std is it found from every namespace. The packs make
// a source's own operator the better match.
namespace std {
template <class... Types>
ostream& operator<<(ostream& stream, const pair<Types...>& both) {
  return stream << '(' << both.first << ", " << both.second << ')';
}
template <class... Types>
ostream& operator<<(ostream& stream, const vector<Types...>& list) {
  return minic10::operator<<(stream, list);
}
}  // namespace std

// NOLINTBEGIN(bugprone-macro-parentheses): the caller goes on with `<<`.
#define MINIC10_LOG_IF(severity, condition) \
  !(condition)                              \
      ? void()                              \
      : ::minic10::compat::LogEnd() & ::minic10::compat::LogMessage(__FILE__, __LINE__, severity).stream()

// Sources that bring glog keep its macros.
#ifndef LOG
#define LOG(severity) MINIC10_LOG_IF(::minic10::compat::GLOG_##severity, true)
#define LOG_IF(severity, condition) MINIC10_LOG_IF(::minic10::compat::GLOG_##severity, condition)
#define VLOG(level) MINIC10_LOG_IF(-(level), true)
#define VLOG_IF(level, condition) MINIC10_LOG_IF(-(level), condition)
#endif
#ifndef CHECK
#define CHECK(condition) \
  MINIC10_LOG_IF(::minic10::compat::GLOG_FATAL, !(condition)) << "Check failed: " #condition " "
#endif
#ifndef DLOG
#ifdef NDEBUG
#define DLOG(severity) MINIC10_LOG_IF(::minic10::compat::GLOG_##severity, false)
#else
#define DLOG(severity) MINIC10_LOG_IF(::minic10::compat::GLOG_##severity, true)
#endif
#endif
// NOLINTEND(bugprone-macro-parentheses)

// The caller may go on with `<<`.
#define MINIC10_CHECK_RELATION(a, op, b)                     \
  MINIC10_LOG_IF(::minic10::compat::GLOG_FATAL, !((a)op(b))) \
      << "Check failed: " #a " " #op " " #b " (" << (a) << " vs. " << (b) << ") "
#define TORCH_CHECK_EQ(a, b) MINIC10_CHECK_RELATION(a, ==, b)
#define TORCH_CHECK_NE(a, b) MINIC10_CHECK_RELATION(a, !=, b)
#define TORCH_CHECK_LT(a, b) MINIC10_CHECK_RELATION(a, <, b)
#define TORCH_CHECK_LE(a, b) MINIC10_CHECK_RELATION(a, <=, b)
#define TORCH_CHECK_GT(a, b) MINIC10_CHECK_RELATION(a, >, b)
#define TORCH_CHECK_GE(a, b) MINIC10_CHECK_RELATION(a, >=, b)
#define CAFFE_ENFORCE(...) MINIC10_CHECK(__VA_ARGS__)

#define C10_LOG_API_USAGE_ONCE(...) static_cast<void>(0)
