// Text for a terminal. Everything passes through printable() here, so no path or symbol can carry an
// escape sequence to the screen.
#pragma once

#include <string>

#include "base/text.h"

namespace ldproof {

struct Terminal {
  size_t width = 0;  // 0 for no limit
  bool colour = false;
};

// From the descriptor, COLUMNS, NO_COLOR and TERM.
Terminal describe_terminal(int descriptor);

enum class Style { kPlain, kBold, kFaint, kRed, kYellow, kGreen, kBlue };

struct Span {
  std::string text;
  Style style = Style::kPlain;
};

class Page {
 public:
  using Row = std::vector<Span>;

  explicit Page(const Terminal& terminal) : terminal_(terminal) {}

  // Wraps at spaces. A word is never broken, so that a path can be copied.
  void line(const Row& spans, size_t indent = 0, size_t hanging = 2);
  void line(const std::string& text, size_t indent = 0) { line(Row{{text}}, indent); }
  // Never wraps: for a line to paste.
  void verbatim(const Row& spans, size_t indent = 0);
  // A line to paste that goes on after a backslash where it is too long.
  void shell_line(const std::string& command, size_t indent);
  // Aligned columns. A row of one cell is a heading. After a cell that is too wide, the row goes on in the
  // next line, still in its columns.
  void table(const std::vector<Row>& rows, size_t indent = 0);
  // One row of such a table. `widths` are those of all columns but the last.
  void row(const Row& cells, const std::vector<size_t>& widths, size_t indent);
  // Whether each row would take one line.
  bool fits(const std::vector<Row>& rows, size_t indent) const;
  // One empty line, unless the page starts here or has one.
  void gap();

  const std::string& text() const { return text_; }

 private:
  void put(std::string_view printable_text, Style style);
  bool put_wrapped(const Span& cell, size_t start, size_t column);

  Terminal terminal_;
  std::string text_;
};

}  // namespace ldproof
