// The content of minic10._C.
#include <minic10/core/Parallel.h>
#include <minic10/core/Version.h>

#include "python/Module.h"
#include "python/Values.h"

MINIC10_BEGIN_NAMESPACE
namespace python {
namespace {

Object find_operator(Arguments arguments) {
  const char* name = PyUnicode_AsUTF8(arguments[0]);
  if (!name) throw ErrorIsSet();
  return make_operator(name);
}

Object make_tensor(Arguments arguments) {
  IValue dtype;
  MINIC10_CHECK_WITH(TypeError,
                     arguments[1] == Py_None || import_value(arguments[1], IValue::Kind::ScalarType, &dtype),
                     "tensor: `dtype` is not one that minic10 has");
  return wrap(tensor_from_nested(arguments[0], dtype.isNone() ? TensorOptions() : dtype.toScalarType()));
}

Object import_tensor(Arguments arguments) {
  return wrap(from_dlpack(arguments[0],
                          arguments[1] == Py_None ? std::nullopt : std::optional(arguments[1] == Py_True)));
}

Object seed(Arguments arguments) {
  manual_seed(uint64_t(to_integer(arguments[0])));
  return Object::borrow(Py_None);
}

Object set_threads(Arguments arguments) {
  set_num_threads(Scalar(to_integer(arguments[0])).toInt());
  return Object::borrow(Py_None);
}

Object get_threads(Arguments) { return from_number(get_num_threads()); }
Object get_simd_level(Arguments) { return to_string(simd_level()); }
Object get_version_string(Arguments) { return to_string(version_string()); }

}  // namespace

extern "C" MINIC10_PYTHON_API PyObject* minic10_create_module() {
  static PyMethodDef functions[] = {function<1, find_operator>("find_operator"),
                                    function<2, make_tensor>("tensor"),
                                    function<2, import_tensor>("from_dlpack"),
                                    function<1, seed>("manual_seed"),
                                    function<1, set_threads>("set_num_threads"),
                                    function<0, get_threads>("get_num_threads"),
                                    function<0, get_simd_level>("simd_level"),
                                    function<0, get_version_string>("version_string"),
                                    {}};
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "minic10._C", nullptr, -1, functions, {}, {}, {}, {}};
  return guarded([] {
    Object module = Object::own(PyModule_Create(&definition));
    if (PyModule_AddFunctions(module.get(), autograd_functions()) != 0) throw ErrorIsSet();
    if (PyModule_AddType(module.get(), tensor_type()) != 0) throw ErrorIsSet();
    return module;
  });
}

}  // namespace python
MINIC10_END_NAMESPACE
