import pytest
from minic10._cuda import Toolkit

from minic10 import cpp_extension


@pytest.fixture(scope="session")
def toolkit():
    try:
        found = Toolkit.find()
        found.nvcc()
    except cpp_extension.BuildError as error:
        pytest.skip(str(error))
    return found
