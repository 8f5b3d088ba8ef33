// A recursive-descent reader for the schema language.
#include <minic10/core/FunctionSchema.h>

#include <cctype>
#include <charconv>

MINIC10_BEGIN_NAMESPACE
namespace {

class SchemaReader {
  using Base = ArgumentType::Base;

 public:
  explicit SchemaReader(std::string_view text) : text_(text), rest_(text) {}

  FunctionSchema schema() {
    FunctionSchema result;
    result.name = word("_:");
    require(!result.name.empty(), "a name");
    if (accept(".")) result.overload_name = word("_");
    skip_spaces();
    result.signature = rest_;
    expect("(");
    result.arguments = arguments();
    expect("->");
    if (accept("("))
      result.returns = arguments();
    else
      result.returns.push_back(argument());
    skip_spaces();
    require(rest_.empty(), "the end");
    return result;
  }

 private:
  std::vector<Argument> arguments() {
    std::vector<Argument> list;
    if (accept(")")) return list;
    bool keyword_only = false;
    do {
      if (accept("*")) {
        keyword_only = true;
        continue;
      }
      list.push_back(argument());
      list.back().keyword_only = keyword_only;
    } while (accept(","));
    expect(")");
    return list;
  }

  Argument argument() {
    Argument result;
    ArgumentType& type = result.type;
    type = argument_type();
    result.name = word("_");
    if (!accept("=")) return result;
    result.default_value = literal();
    if (type.repeat > 0 && result.default_value->isScalar())
      result.default_value = std::vector<IValue>(type.repeat, *result.default_value);
    return result;
  }

  ArgumentType argument_type() {
    ArgumentType type;
    type.base = base_type();
    annotation(type);
    type.is_optional = accept("?");
    while (accept("[")) {
      if (std::exchange(type.is_list, true)) type.base = Base::Any;
      type.repeat = std::atoi(std::string(word("")).c_str());
      expect("]");
      annotation(type);
      type.has_optional_elements = std::exchange(type.is_optional, accept("?"));
    }
    return type;
  }

  Base base_type() {
    if (accept("Dict(") || accept("(")) {
      do argument_type();
      while (accept(","));
      expect(")");
      return Base::Any;
    }
    static constexpr std::pair<std::string_view, Base> kNames[] = {{"Tensor", Base::Tensor},
                                                                   {"int", Base::Int},
                                                                   {"SymInt", Base::Int},
                                                                   {"float", Base::Float},
                                                                   {"SymFloat", Base::Float},
                                                                   {"SymBool", Base::Bool},
                                                                   {"Generator", Base::Any},
                                                                   {"bool", Base::Bool},
                                                                   {"Scalar", Base::Scalar},
                                                                   {"str", Base::String},
                                                                   {"ScalarType", Base::ScalarType},
                                                                   {"Device", Base::Device},
                                                                   {"Layout", Base::Layout},
                                                                   {"MemoryFormat", Base::MemoryFormat},
                                                                   {"TensorOptions", Base::TensorOptions}};
    const std::string_view before = rest_, found = word("_");
    for (const auto& [name, base] : kNames)
      if (name == found) return base;
    rest_ = before;
    fail("a supported type");
  }

  /// An alias set such as `(a)` or `(a!)`. Only the mark of a write matters here.
  void annotation(ArgumentType& type) {
    if (accept("("))
      type.is_written |= until(')').find('!') != std::string_view::npos;
    else
      type.is_written |= accept("!");
  }

  IValue literal() {
    if (accept("\"")) return until('"');
    if (accept("'")) return until('\'');
    if (accept("[")) {
      std::vector<IValue> list;
      while (!accept("]")) {
        if (!list.empty()) expect(",");
        list.push_back(literal());
      }
      return list;
    }
    const std::string_view text = word("_.+-");
    if (text == "None") return {};
    if (text == "True" || text == "False") return text == "True";
    if (text == "contiguous_format") return MemoryFormat::Contiguous;
    if (text == "Mean") return 1;
    if (text == "strided") return kStrided;
    if (text == "long" || text == "float") return text == "long" ? kLong : kFloat;
    if (int64_t integer = 0; is_all_of(text, integer)) return integer;
    if (double floating = 0; is_all_of(text, floating)) return floating;
    fail("a default value");
  }

  template <class Number>
  static bool is_all_of(std::string_view text, Number& value) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end();
  }

  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }
  std::string_view until(char closing) {
    require(rest_.find(closing) != std::string_view::npos, std::string_view(&closing, 1));
    const std::string_view inside = take(rest_.find(closing));
    take(1);
    return inside;
  }
  std::string_view word(std::string_view punctuation) {
    skip_spaces();
    size_t length = 0;
    while (length < rest_.size() && (std::isalnum(static_cast<unsigned char>(rest_[length])) ||
                                     punctuation.find(rest_[length]) != std::string_view::npos))
      ++length;
    return take(length);
  }
  void skip_spaces() { take(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }
  bool accept(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token) && !take(token.size()).empty();
  }
  void expect(std::string_view token) { require(accept(token), token); }
  void require(bool holds, std::string_view wanted) const {
    if (!holds) fail(wanted);
  }
  [[noreturn]] void fail(std::string_view wanted) const {
    MINIC10_FAIL("cannot read the schema `", text_, "`: expected ", wanted, " at `", rest_, "`");
  }

  std::string_view text_, rest_;
};

}  // namespace

FunctionSchema parse_schema(std::string_view text) { return SchemaReader(text).schema(); }

MINIC10_END_NAMESPACE
