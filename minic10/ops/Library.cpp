#include <minic10/ops/Library.h>

MINIC10_BEGIN_NAMESPACE

void detail::replace_arguments(Stack& stack, size_t count, Stack results) {
  stack.resize(stack.size() - count);
  for (IValue& result : results) stack.push_back(std::move(result));
}

std::string detail::parenthesised(std::initializer_list<std::string> types, bool named) {
  std::string text;
  int index = 0;
  for (const std::string& type : types) {
    text += (index ? ", " : "") + type + (named ? " _" + std::to_string(index) : "");
    ++index;
  }
  return "(" + text + ")";
}

Library::Library(Kind, std::string name_space, std::optional<DispatchKey> key, const char*, uint32_t)
    : namespace_(std::move(name_space)), key_(key) {}

Library::Library(const char* name_space, std::optional<DispatchKey> key, void (*fill)(Library&)) noexcept
    : namespace_(name_space), key_(key) {
  try {
    fill(*this);
  } catch (const std::exception& error) {
    detail::warn(str("the operator library `", name_space, "` is incomplete: ", error.what()));
  }
}

Library::~Library() = default;

std::string Library::qualified(std::string_view name) const {
  if (name.find("::") == std::string_view::npos) return str(namespace_, "::", name);
  MINIC10_CHECK(name.starts_with(namespace_ + "::"), name, " is outside the library's namespace, ",
                namespace_);
  return std::string(name);
}

Library& Library::def(std::string_view schema, const std::vector<Tag>&) {
  FunctionSchema parsed = parse_schema(schema);
  parsed.name = qualified(parsed.name);
  registrations_.push_back(Dispatcher::singleton().registerDef(std::move(parsed)));
  return *this;
}

Library& Library::def(std::string_view name_or_schema, CppFunction function, const std::vector<Tag>& tags) {
  std::string schema(name_or_schema);
  if (schema.find('(') == std::string::npos) {
    MINIC10_CHECK(function.infer_schema, schema, ": a boxed kernel needs a full schema");
    schema += function.infer_schema();
  }
  return def(schema, tags).impl(parse_schema(schema).full_name(), std::move(function));
}

Library& Library::impl(std::string_view name, CppFunction function) {
  const DispatchKey key = function.key.value_or(key_.value_or(DispatchKey::CatchAll));
  registrations_.push_back(
      Dispatcher::singleton().registerImpl(qualified(name), key, std::move(function.kernel)));
  return *this;
}

Library& Library::fallback(CppFunction function) {
  const std::optional<DispatchKey> key = function.key ? function.key : key_;
  MINIC10_CHECK(key && namespace_ == "_" && function.kernel.arity < 0,
                "a fallback is a boxed function for one dispatch key, in the namespace `_`");
  registrations_.push_back(Dispatcher::singleton().registerFallback(*key, std::move(function.kernel)));
  return *this;
}

MINIC10_END_NAMESPACE
