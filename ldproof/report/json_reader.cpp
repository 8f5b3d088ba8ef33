// Absent fields keep their defaults and unknown ones are passed over, so every schema-1 report opens.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "report/json.h"
#include "report/json_fields.h"

namespace ldproof {
namespace {

using Json = nlohmann::json;

class JsonReader {
 public:
  JsonReader(const Json& object, const std::string& file) : object_(object), file_(file) {}

  template <class T>
  void always(const char* key, T& value) {
    key_ = key;
    if (auto found = object_.find(key); found != object_.end() && !found->is_null()) read(*found, value);
  }
  void nullable(const char* key, auto& value) { always(key, value); }
  void if_set(const char* key, auto& value) { always(key, value); }
  void choice(const char* key, bool& value, std::string_view yes, std::string_view no) {
    std::string text(no);
    always(key, text);
    expect(text == yes || text == no, fmt::format("\"{}\" or \"{}\"", yes, no));
    value = text == yes;
  }

 private:
  void expect(bool holds, std::string_view kind) const {
    if (!holds) throw Malformed(file_, fmt::format("the report's field \"{}\" must be {}", key_, kind));
  }

  void read(const Json& json, bool& value) {
    expect(json.is_boolean(), "true or false");
    value = json.get<bool>();
  }
  template <std::integral T>
  void read(const Json& json, T& value) {
    expect(json.is_number_integer(), "a whole number");
    value = json.get<T>();
  }
  void read(const Json& json, std::string& value) {
    expect(json.is_string(), "a string");
    value = unescape_bytes(json.get_ref<const std::string&>());
  }
  void read(const Json& json, Severity& value) {
    expect(json == "error" || json == "warning" || json == "note", "\"error\", \"warning\" or \"note\"");
    value = json == "error" ? Severity::kError : json == "warning" ? Severity::kWarning : Severity::kNote;
  }
  template <class T>
  void read(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) read(json, value.emplace());
  }
  template <class T>
  void read(const Json& json, std::vector<T>& items) {
    expect(json.is_array(), "a list");
    for (const Json& item : json) read(item, items.emplace_back());
  }
  template <class T>
  void read(const Json& json, std::map<std::string, T>& entries) {
    expect(json.is_object(), "an object");
    for (const auto& entry : json.items()) read(entry.value(), entries[unescape_bytes(entry.key())]);
  }
  template <class T>
  void read(const Json& json, T& record) {
    expect(json.is_object(), "an object, or a list of them");
    JsonReader inner(json, file_);
    fields(inner, record);
  }

  const Json& object_;
  const std::string& file_;
  const char* key_ = "";
};

}  // namespace

bool looks_like_report(std::string_view head) { return trim(decode_text(head)).starts_with('{'); }

Report parse_report(std::string_view bytes, const std::string& name) {
  std::string text = decode_text(bytes);
  if (!trim(text).starts_with('{'))
    throw Malformed(
        name, trim(text).empty() ? "not a report: it is empty" : "not a report: it is not a JSON object");
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::parse_error& error) {
    size_t line = 1 + std::count(text.begin(), text.begin() + std::min(error.byte, text.size()), '\n');
    throw Malformed(name, error.byte > text.size()
                              ? "the report is cut short"
                              : fmt::format("the report is not valid JSON at line {}", line));
  } catch (const Json::exception&) {
    throw Malformed(name, "the report holds a number that is out of range");
  }
  if (!json.contains("schema") || !json.contains("processes"))
    throw Malformed(name, "not a report: it has no \"schema\" and \"processes\"");
  JsonReader reader(json, name);
  int64_t schema = 0;
  reader.always("schema", schema);
  if (schema != kReportSchema)
    throw Malformed(name, fmt::format("the report has schema {}, and this ldproof reads schema {}", schema,
                                      kReportSchema));
  Report report;
  fields(reader, report);
  return report;
}

}  // namespace ldproof
