// Python's subscripts in C++: `t[1:, ..., None, mask]` is `t.index({Slice(1), Ellipsis, None, mask})`.
#pragma once

#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace indexing {

inline constexpr std::nullopt_t None = std::nullopt;

struct EllipsisIndexType {};
inline constexpr EllipsisIndexType Ellipsis;

class Slice final {
 public:
  using Bound = std::optional<int64_t>;
  Slice(Bound start = None, Bound stop = None, Bound step = None)
      : start_(start.value_or(0)), stop_(stop.value_or(INT64_MAX)), step_(step.value_or(1)) {}

  int64_t start() const { return start_; }
  int64_t stop() const { return stop_; }
  int64_t step() const { return step_; }

 private:
  int64_t start_, stop_, step_;
};

class TensorIndex final {
  enum class Kind : uint8_t { NewAxis, Rest, Integer, Boolean, Range, Indices };

 public:
  TensorIndex(std::nullopt_t) : kind_(Kind::NewAxis) {}
  TensorIndex(EllipsisIndexType) : kind_(Kind::Rest) {}
  TensorIndex(const char* text) : kind_(Kind::Rest) {
    MINIC10_CHECK(std::string_view(text) == "...", "index: the only string subscript is \"...\", not ", text);
  }
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  TensorIndex(T value) : kind_(std::is_same_v<T, bool> ? Kind::Boolean : Kind::Integer), integer_(value) {}
  TensorIndex(Slice slice) : kind_(Kind::Range), slice_(slice) {}
  TensorIndex(Tensor tensor) : kind_(Kind::Indices), tensor_(std::move(tensor)) {}

  bool is_none() const { return kind_ == Kind::NewAxis; }
  bool is_ellipsis() const { return kind_ == Kind::Rest; }
  bool is_integer() const { return kind_ == Kind::Integer; }
  bool is_boolean() const { return kind_ == Kind::Boolean; }
  bool is_slice() const { return kind_ == Kind::Range; }
  bool is_tensor() const { return kind_ == Kind::Indices; }
  int64_t integer() const { return integer_; }
  bool boolean() const { return integer_ != 0; }
  const Slice& slice() const { return slice_; }
  const Tensor& tensor() const { return tensor_; }

 private:
  Kind kind_;
  int64_t integer_ = 0;
  Slice slice_;
  Tensor tensor_;
};

}  // namespace indexing
MINIC10_END_NAMESPACE
