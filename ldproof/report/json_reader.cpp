// Absent fields keep their defaults and unknown ones are passed over, so every schema-1 report opens.
#include <fmt/core.h>

#include <charconv>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/json_cursor.h"
#include "report/json.h"
#include "report/json_fields.h"

namespace ldproof {
namespace {

class JsonReader {
 public:
  JsonReader(JsonCursor& cursor, bool stack_only) : cursor_(cursor), stack_only_(stack_only) {}

  // Offers the key under the cursor to each field of a record, until one takes it.
  void read_member(std::string_view key, auto& record) {
    offered_ = key;
    bool is_wanted =
        !key.empty() && !(stack_only_ && (key == "needs" || key == "built_for" || key == "search" ||
                                          key == "bindings" || key == "dlopens"));
    if (is_wanted) fields(*this, record);
    if (!is_wanted || !offered_.empty()) cursor_.skip();
    offered_ = {};
  }

  void always(std::string_view key, auto& value) {
    if (key != offered_) return;
    offered_ = {};
    field_ = key;
    if (!cursor_.take("null")) read(value);
  }
  void nullable(std::string_view key, auto& value) { always(key, value); }
  void if_set(std::string_view key, auto& value) { always(key, value); }
  void choice(std::string_view key, bool& value, std::string_view yes, std::string_view no) {
    if (key != offered_) return;
    std::string text(no);
    always(key, text);
    if (text != yes && text != no) expect(false, fmt::format("\"{}\" or \"{}\"", yes, no));
    value = text == yes;
  }

 private:
  void expect(bool holds, std::string_view kind) const {
    if (!holds) cursor_.reject(fmt::format("the report's field \"{}\" must be {},", field_, kind));
  }

  void read(bool& value) {
    value = cursor_.take("true");
    expect(value || cursor_.take("false"), "true or false");
  }
  template <std::integral T>
  void read(T& value) {
    expect(cursor_.peek() == '-' || is_digit(cursor_.peek()), "a whole number");
    std::string_view digits = cursor_.number();
    if (digits.ends_with(".0")) digits.remove_suffix(2);
    auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    expect(error == std::errc() && end == digits.data() + digits.size(), "a whole number in range");
  }
  void read(std::string& value) {
    expect(cursor_.peek() == '"', "a string");
    value = unescape_bytes(cursor_.string());
  }
  void read(Severity& value) {
    std::string name;
    read(name);
    expect(name == "error" || name == "warning" || name == "note", R"("error", "warning" or "note")");
    value = name == "error" ? Severity::kError : name == "warning" ? Severity::kWarning : Severity::kNote;
  }
  // A name that a later release added reads as none.
  template <class Enum>
  void read_name(std::optional<Enum>& value, std::span<const std::string_view> names) {
    std::string name;
    read(name);
    if (auto known = std::ranges::find(names, name); known != names.end())
      value = static_cast<Enum>(known - names.begin());
  }
  void read(std::optional<Proof>& value) { read_name(value, kProofNames); }
  void read(std::optional<LayerVerdict>& value) { read_name(value, kLayerVerdictNames); }
  void read(std::optional<Unused>& value) { read_name(value, kUnusedNames); }
  void read(std::optional<Launcher>& value) { read_name(value, kLauncherNames); }
  template <class T>
  void read(std::optional<T>& value) {
    if (!cursor_.take("null")) read(value.emplace());
  }
  template <class T>
  void read(std::vector<T>& items) {
    expect(cursor_.peek() == '[', "a list");
    cursor_.items([&, field = field_] {
      field_ = field;
      read(items.emplace_back());
    });
  }
  template <class T>
  void read(std::map<std::string, T>& entries) {
    expect(cursor_.peek() == '{', "an object");
    cursor_.members([&](std::string_view key) { read(entries[unescape_bytes(key)]); });
  }
  template <class T>
  void read(T& record) {
    expect(cursor_.peek() == '{', "an object, or a list of them");
    cursor_.members([&](std::string_view key) { read_member(key, record); });
  }

  JsonCursor& cursor_;
  bool stack_only_;
  std::string_view offered_;  // empty once a field has taken it
  std::string_view field_;
};

// A file that is no schema-1 report is told apart from a damaged one, wherever its keys stand.
void require_schema_one(const std::string& text, const std::string& name) {
  JsonCursor cursor(text, name);
  std::string schema;
  bool has_processes = false;
  cursor.members([&](std::string_view key) {
    has_processes |= key == "processes";
    key == "schema" && is_digit(cursor.peek()) ? void(schema = cursor.number()) : cursor.skip();
  });
  if (!schema.empty() && schema != "1" && schema != "1.0")
    throw Malformed(name, fmt::format("the report has schema {}, and this ldproof reads schema {}", schema,
                                      kReportSchema));
  if (schema.empty() || !has_processes)
    throw Malformed(name, schema.empty() ? R"(not a report: it has no number as its "schema")"
                                         : R"(not a report: it has no "processes")");
}

// Fills in what a saved report spells in another way.
void complete_saved_report(Report& report) {
  for (LayerReport& row : report.versions) row.layer = layer_labelled(row.label);
  // Reports from before `link_failed` have only this fixed opening.
  if (report.command == "link" && report.summary.starts_with("the command failed")) report.link_failed = true;
}

}  // namespace

bool looks_like_report(std::string_view head) { return trim(decode_text(head)).starts_with('{'); }

Report parse_report(std::string_view bytes, const std::string& name, bool stack_only) {
  std::string text = decode_text(bytes);
  if (!trim(text).starts_with('{'))
    throw Malformed(
        name, trim(text).empty() ? "not a report: it is empty" : "not a report: it is not a JSON object");
  JsonCursor cursor(text, name);
  JsonReader reader(cursor, stack_only);
  Report report{.was_saved = true};
  bool has_schema = false, has_processes = false;
  try {
    cursor.members([&](std::string_view key) {
      has_processes |= key == "processes";
      if (key != "schema" || !is_digit(cursor.peek())) return reader.read_member(key, report);
      has_schema = cursor.number() == "1";
    });
    cursor.finish();
  } catch (const Malformed&) {
    require_schema_one(text, name);
    throw;
  }
  if (!has_schema || !has_processes) require_schema_one(text, name);
  complete_saved_report(report);
  return report;
}

}  // namespace ldproof
