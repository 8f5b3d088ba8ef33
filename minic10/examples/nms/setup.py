from minic10.cpp_extension import BuildExtension, CppExtension  # was: from torch.utils.cpp_extension
from setuptools import setup

setup(
    name="nms",
    version="1.0",
    py_modules=[],
    ext_modules=[CppExtension("nms", ["nms.cpp"])],
    cmdclass={"build_ext": BuildExtension},
)
