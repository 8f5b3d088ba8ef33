// Enters the built-in operators in the dispatcher's table, under "aten::". No code refers to this file, so a
// static link must take the whole archive, as the CMake targets do, or ask for its one symbol, as minic10.pc
// does.
#include <minic10/ops/Boxing.h>

MINIC10_BEGIN_NAMESPACE
namespace {

void define_builtin(const char* schema, DispatchKey key, KernelFunction kernel) {
  static auto* permanent = new std::vector<Registration>;
  FunctionSchema parsed = parse_schema(std::string("aten::") + schema);
  permanent->push_back(Dispatcher::singleton().registerImpl(parsed.full_name(), key, std::move(kernel)));
  permanent->push_back(Dispatcher::singleton().registerDef(std::move(parsed)));
}

template <class F>
MINIC10_COLD void define(const char* schema, DispatchKey key, F function) {
  define_builtin(schema, key, detail::make_kernel(function));
}

void define_builtins() {
#include "Registrations.inc"
}

}  // namespace

extern "C" const bool minic10_builtin_operators =
    (Dispatcher::singleton().defer("aten::", define_builtins), true);

MINIC10_END_NAMESPACE
