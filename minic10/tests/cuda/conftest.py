import pytest

from minic10 import cpp_extension
from minic10._cuda import Toolkit


@pytest.fixture(scope="session")
def toolkit():
    try:
        found = Toolkit.find()
        found.nvcc()
    except cpp_extension.BuildError as error:
        pytest.skip(str(error))
    return found
