// The code of libminic10_pybind11.a; codegen/split_pybind11.py explains it.
#define MINIC10_PYBIND11_KEEP __attribute__((used))
#define PYBIND11_DETAILED_ERROR_MESSAGES

#include <pybind11/pybind11.h>
