// libtorch's way of printing, odd spacing included: one number format for each matrix, and a last line with
// type and shape.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace {

struct NumberFormat {
  const char* pattern;
  int width;
  double scale = 1;

  std::string operator()(double value) const {
    char text[64];
    std::snprintf(text, sizeof text, pattern, width, value / scale);
    return text;
  }
};

NumberFormat choose_format(ArrayRef<double> values) {
  double smallest = INFINITY, largest = 0;
  bool whole = true;
  for (double value : values) {
    if (!std::isfinite(value)) continue;
    whole &= value == std::ceil(value);
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  const auto digits = [](double magnitude) {
    return magnitude == 0 || std::isinf(magnitude) ? 1 : int(std::floor(std::log10(magnitude))) + 1;
  };
  const int fewest = digits(smallest), most = digits(largest);
  if (whole) return most > 9 ? NumberFormat{"%*.4e", 11} : NumberFormat{"%*g", most + 1};
  if (most - fewest > 4) return {"%*.4e", std::max(std::abs(most), std::abs(fewest)) > 99 ? 12 : 11};
  if (most > 5 || most < 0) return {"%*.4f", 7, std::pow(10.0, most - 1)};
  return {"%*.4f", std::max(most, 1) + 6};
}

/// The fewest digits that identify the value.
std::string shortest(double value) {
  const bool plain = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  char text[64];
  return {text, std::to_chars(text, std::end(text), value,
                              plain ? std::chars_format::fixed : std::chars_format::scientific)
                    .ptr};
}

void print_vector(std::string& text, ArrayRef<double> values) {
  const NumberFormat format = choose_format(values);
  if (format.scale != 1) text += shortest(format.scale) + " *\n";
  for (double value : values) text += format(value) + '\n';
}

void print_matrix(std::string& text, ArrayRef<double> values, int64_t columns, int64_t line_width,
                  int indent) {
  const NumberFormat format = choose_format(values);
  const std::string margin(indent, ' ');
  const int64_t per_line = std::max<int64_t>((line_width - indent) / (format.width + 1), 1);
  for (int64_t first = 0; first < columns; first += per_line) {
    const int64_t last = std::min(first + per_line, columns);
    if (per_line < columns) text += str(first > 0 ? "\n" : "", "Columns ", first + 1, " to ", last, margin);
    if (format.scale != 1) text += shortest(format.scale) + " *\n" + margin;
    for (size_t row = 0; row < values.size(); row += columns) {
      if (row > 0) text += format.scale != 1 ? margin + ' ' : margin;
      for (int64_t column = first; column < last; ++column)
        text += format(values[row + column]) + (column + 1 < last ? ' ' : '\n');
    }
  }
}

void print_matrices(std::string& text, ArrayRef<double> values, IntArrayRef sizes, int64_t line_width) {
  const size_t rank = sizes.size(), per_matrix = sizes[rank - 2] * sizes[rank - 1];
  // libtorch advances the first index fastest.
  DimVector position(rank - 2);
  for (size_t printed = 0; printed < values.size(); printed += per_matrix) {
    size_t matrix = 0;
    text += printed > 0 ? "\n(" : "(";
    for (size_t d = 0; d < position.size(); ++d) {
      matrix = matrix * sizes[d] + position[d];
      text += std::to_string(position[d] + 1) + ',';
    }
    text += ".,.) = \n";
    print_matrix(text, values.slice(matrix * per_matrix, per_matrix), sizes.back(), line_width, 1);
    for (size_t d = 0; d < position.size() && ++position[d] == sizes[d]; ++d) position[d] = 0;
  }
}

}  // namespace

std::ostream& print(std::ostream& stream, const Tensor& tensor, int64_t line_width) {
  if (!tensor.defined()) return stream << "[ Tensor (undefined) ]";
  std::string text;
  if (tensor.numel() > 0 && !tensor.is_meta()) {
    const Tensor doubles = tensor.to(kCPU, kDouble).contiguous();
    const ArrayRef<double> values(doubles.data_ptr<double>(), size_t(doubles.numel()));
    switch (tensor.dim()) {
      case 0: text = shortest(values[0]) + '\n'; break;
      case 1: print_vector(text, values); break;
      case 2: print_matrix(text, values, tensor.size(1), line_width, 0); break;
      default: print_matrices(text, values, tensor.sizes(), line_width);
    }
  }
  text += "[ " + tensor.toString() + '{';
  for (int64_t d = 0; d < tensor.dim(); ++d) text += (d > 0 ? "," : "") + std::to_string(tensor.size(d));
  text += "} ]";
  return stream.write(text.data(), std::streamsize(text.size()));  // a field width does not apply
}

MINIC10_END_NAMESPACE
