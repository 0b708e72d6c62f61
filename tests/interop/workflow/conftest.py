import pytest
from emulator import Emulator
from workbench import Workbench


@pytest.fixture(scope="session")
def storage():
    with Emulator(in_memory=True) as emulator:
        yield emulator


@pytest.fixture
def work(tmp_path, storage):
    return Workbench(tmp_path.resolve(), storage.env)
