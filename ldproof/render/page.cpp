#include "render/page.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace ldproof {
namespace {

// Three-byte characters from U+3000 to U+DFFF, which holds the CJK scripts, take two cells.
size_t display_width(std::string_view text) {
  size_t width = 0;
  for (unsigned char byte : text) width += (byte & 0xc0) == 0x80 ? 0 : byte >= 0xe3 && byte <= 0xed ? 2 : 1;
  return width;
}

constexpr size_t kGutter = 2, kNarrowest = 4;

// Narrows the columns until they fit, each time the one in which the fewest cells then stick out.
std::vector<size_t> column_widths(const std::vector<Page::Row>& rows, size_t room) {
  std::vector<std::vector<size_t>> cells;
  for (const Page::Row& row : rows) {
    if (row.size() < 2) continue;
    cells.resize(std::max(cells.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) cells[i].push_back(display_width(printable(row[i].text)));
  }
  std::vector<size_t> widths;
  size_t total = 0;
  for (auto& column : cells) {
    std::sort(column.begin(), column.end());
    widths.push_back(column.back());
    total += column.back() + (total ? kGutter : 0);
  }
  // The last cell can have a line of its own, so it gets no more than a third of the room.
  if (!widths.empty() && total > room && widths.back() > room / 3) total -= widths.back() - room / 3;
  for (; total > room; --total) {
    auto cost = [&](size_t i) {
      if (widths[i] <= kNarrowest) return PTRDIFF_MAX;
      return cells[i].end() - std::lower_bound(cells[i].begin(), cells[i].end(), widths[i]);
    };
    size_t cheapest = 0;
    for (size_t i = 1; i + 1 < widths.size(); ++i)
      if (cost(i) <= cost(cheapest)) cheapest = i;
    if (widths[cheapest] <= kNarrowest) break;
    --widths[cheapest];
  }
  return widths;
}

std::string_view own_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

Terminal describe_terminal(int descriptor) {
  winsize size = {};
  bool is_terminal = ioctl(descriptor, TIOCGWINSZ, &size) == 0;
  return {parse_number(own_variable("COLUMNS")).value_or(size.ws_col),
          is_terminal && own_variable("NO_COLOR").empty() && own_variable("TERM") != "dumb"};
}

void Page::put(std::string_view printable_text, Style style) {
  constexpr const char* kCodes[] = {"",           "\033[1m",  "\033[2m",   "\033[1;31m",
                                    "\033[1;33m", "\033[32m", "\033[1;34m"};
  bool styled = terminal_.colour && style != Style::kPlain && !printable_text.empty();
  text_.append(styled ? kCodes[static_cast<int>(style)] : "")
      .append(printable_text)
      .append(styled ? "\033[0m" : "");
}

void Page::line(const Row& spans, size_t indent, size_t hanging) {
  if (!terminal_.width) return verbatim(spans, indent);
  text_.append(indent, ' ');
  size_t column = indent, spaces = 0;
  for (const Span& span : spans) {
    std::string text = printable(span.text);
    bool first = true;
    for (std::string_view word : split(text, " ")) {
      spaces += !std::exchange(first, false);
      if (word.empty()) continue;
      if (spaces && column > indent + hanging && column + spaces + display_width(word) > terminal_.width) {
        text_ += '\n';
        column = 0;
        spaces = indent + hanging;
      }
      text_.append(spaces, ' ');
      put(word, span.style);
      column += std::exchange(spaces, 0) + display_width(word);
    }
  }
  text_ += '\n';
}

void Page::verbatim(const Row& spans, size_t indent) {
  text_.append(indent, ' ');
  for (const Span& span : spans) put(printable(span.text), span.style);
  text_ += '\n';
}

void Page::shell_line(const std::string& command, size_t indent) {
  constexpr size_t kContinued = 2;
  std::string_view rest = command;
  for (size_t margin = indent; terminal_.width > margin + kContinued; margin = indent + kContinued) {
    size_t room = terminal_.width - margin - kContinued;
    if (rest.size() <= room + kContinued) break;
    // Only a blank outside quotes parts two words. A substitution has quotes of its own, so it ends the
    // search.
    size_t cut = rest.npos;
    char quote = 0;
    for (size_t at = 0; at < rest.size() && (at <= room || cut == rest.npos) && rest.substr(at, 2) != "$(";
         ++at) {
      if (rest[at] == '\\' && quote != '\'') {
        ++at;
      } else if (quote) {
        if (rest[at] == quote) quote = 0;
      } else if (rest[at] == '\'' || rest[at] == '"') {
        quote = rest[at];
      } else if (rest[at] == ' ') {
        cut = at;
      }
    }
    if (cut == rest.npos) break;
    verbatim({{std::string(rest.substr(0, cut)) + " \\", Style::kBold}}, margin);
    rest.remove_prefix(cut + 1);
  }
  verbatim({{std::string(rest), Style::kBold}}, rest.size() == command.size() ? indent : indent + kContinued);
}

// Wraps at spaces within the column. Returns false, having written nothing, if a word is too long for that.
bool Page::put_wrapped(const Span& cell, size_t start, size_t column) {
  std::string text = printable(cell.text);
  auto pieces = words(text, " ");
  if (std::ranges::any_of(
          pieces, [&](std::string_view word) { return start + display_width(word) > terminal_.width; }))
    return false;
  text_.append(start - column, ' ');
  column = start;
  for (std::string_view word : pieces) {
    if (column > start && column + 1 + display_width(word) > terminal_.width) {
      text_.append("\n").append(start, ' ');
      column = start;
    } else if (column > start) {
      text_ += ' ';
      ++column;
    }
    put(word, cell.style);
    column += display_width(word);
  }
  return true;
}

void Page::row(const Row& cells, const std::vector<size_t>& widths, size_t indent) {
  constexpr size_t kContinued = 4;
  size_t column = 0, start = indent;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i) start += widths[i - 1] + kGutter;
    std::string cell = printable(cells[i].text);
    if (cell.empty()) continue;
    if (column && column + kGutter > start) {
      text_ += '\n';
      column = 0;
    }
    if (!i || !terminal_.width || start + display_width(cell) <= terminal_.width) {
      text_.append(start - column, ' ');
      put(cell, cells[i].style);
      column = start + display_width(cell);
    } else if (put_wrapped(cells[i], start, column)) {
      column = terminal_.width;
    } else {
      if (column) text_ += '\n';
      line({cells[i]}, indent + kContinued, 0);
      text_.pop_back();
      column = terminal_.width;
    }
  }
  text_ += '\n';
}

bool Page::fits(const std::vector<Row>& rows, size_t indent) const {
  size_t total = indent;
  for (size_t width : column_widths(rows, SIZE_MAX)) total += width + kGutter;
  return !terminal_.width || total <= terminal_.width + kGutter;
}

void Page::table(const std::vector<Row>& rows, size_t indent) {
  std::vector<size_t> widths =
      column_widths(rows, terminal_.width ? terminal_.width - std::min(indent, terminal_.width) : SIZE_MAX);
  for (const Row& cells : rows) {
    if (cells.size() < 2) {
      line(cells, indent ? indent - kGutter : 0);
    } else {
      row(cells, widths, indent);
    }
  }
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

}  // namespace ldproof
