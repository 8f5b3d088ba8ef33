// Writes straight into one string: building a tree first would cost more than the analysis of a large report.
#include <fmt/core.h>

#include "report/json.h"
#include "report/json_fields.h"

namespace ldproof {
namespace {

constexpr uint32_t kByteEscapeBase = 0xef00;

bool is_byte_escape(std::string_view text) {
  return text.size() >= 3 && text[0] == '\xee' && (text[1] == '\xbe' || text[1] == '\xbf') &&
         (text[2] & 0xc0) == 0x80;
}

class JsonWriter {
 public:
  std::string out;

  template <class T>
  void always(std::string_view key, const T& value) {
    start_item();
    write(key);
    out += ": ";
    write(value);
  }
  template <class T>
  void nullable(std::string_view key, const T& value) {
    is_set(value) ? always(key, value) : always(key, nullptr);
  }
  template <class T>
  void if_set(std::string_view key, const T& value) {
    if (is_set(value)) always(key, value);
  }
  void choice(std::string_view key, bool value, std::string_view yes, std::string_view no) {
    always(key, value ? yes : no);
  }

  // Containers deeper than an object of a process stay on one line.
  void nest(char open, char close, auto&& body) {
    out += open;
    ++depth_;
    first_ = true;
    body();
    bool broke_lines = !first_ && depth_ <= kDeepestBroken;
    --depth_;
    if (broke_lines) out.append("\n").append(depth_, ' ');
    out += close;
    first_ = false;
  }

 private:
  static constexpr size_t kDeepestBroken = 4;

  template <class T>
  static bool is_set(const T& value) {
    if constexpr (requires { value.empty(); }) {
      return !value.empty();
    } else {
      return static_cast<bool>(value);
    }
  }

  void start_item() {
    if (!first_) out += depth_ <= kDeepestBroken ? "," : ", ";
    if (depth_ <= kDeepestBroken) out.append("\n").append(depth_, ' ');
    first_ = false;
  }

  void write(std::nullptr_t) { out += "null"; }
  void write(bool value) { out += value ? "true" : "false"; }
  void write(int64_t value) { out += std::to_string(value); }
  void write(uint64_t value) { out += std::to_string(value); }
  void write(Severity value) { write(severity_name(value)); }
  void write(Proof value) { write(kProofNames[static_cast<size_t>(value)]); }
  void write(LayerVerdict value) { write(kLayerVerdictNames[static_cast<size_t>(value)]); }
  void write(Unused value) { write(kUnusedNames[static_cast<size_t>(value)]); }
  void write(Launcher value) { write(kLauncherNames[static_cast<size_t>(value)]); }
  void write(const std::string& text) { write(std::string_view(text)); }
  void write(std::string_view text) {
    out += '"';
    if (std::all_of(text.begin(), text.end(),
                    [](char c) { return c >= ' ' && c < 0x7f && c != '"' && c != '\\'; })) {
      out += text;
    } else {
      for (char c : escape_bytes(text)) {
        if (c == '"' || c == '\\') out += '\\';
        out += (c >= 0 && c < ' ') || c == 0x7f ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
      }
    }
    out += '"';
  }
  template <class T>
  void write(const std::optional<T>& value) {
    value ? write(*value) : write(nullptr);
  }
  template <class T>
  void write(const std::vector<T>& items) {
    nest('[', ']', [&] {
      for (const T& item : items) {
        start_item();
        write(item);
      }
    });
  }
  template <class T>
  void write(const std::map<std::string, T>& entries) {
    nest('{', '}', [&] {
      for (const auto& [key, value] : entries) always(key, value);
    });
  }
  template <class T>
  void write(const T& record) {
    nest('{', '}', [&] { fields(*this, const_cast<T&>(record)); });
  }

  size_t depth_ = 0;
  bool first_ = true;
};

}  // namespace

std::string escape_bytes(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    size_t length = is_byte_escape(bytes) ? 0 : utf8_length(bytes);
    length ? void(text += bytes.substr(0, length))
           : append_utf8(text, kByteEscapeBase + static_cast<unsigned char>(bytes[0]));
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string unescape_bytes(std::string_view text) {
  if (text.find('\xee') == text.npos) return std::string(text);
  std::string bytes;
  while (!text.empty()) {
    bool escaped = is_byte_escape(text);
    bytes += escaped ? static_cast<char>((text[1] & 3) << 6 | (text[2] & 0x3f)) : text[0];
    text.remove_prefix(escaped ? 3 : 1);
  }
  return bytes;
}

std::string to_json(const Report& report) {
  JsonWriter writer;
  writer.nest('{', '}', [&] {
    writer.always("schema", int64_t{kReportSchema});
    fields(writer, const_cast<Report&>(report));
  });
  writer.out += '\n';
  return std::move(writer.out);
}

}  // namespace ldproof
