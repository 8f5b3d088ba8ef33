/* The module is only a door to libminic10_python.so, which extensions link too, so that all share one state.
 */
#include <Python.h>

PyObject* minic10_create_module(void);

PyMODINIT_FUNC PyInit__C(void) { return minic10_create_module(); }
