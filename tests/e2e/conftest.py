import pytest

from support.notes import ORDERS
from support.routes import DRIVERS


@pytest.fixture(params=["mod", "hooks"])
def either(request, host):
    """Claude Code with workface installed, by each route in turn."""
    host.lab.write(ORDERS, session=None)
    return host.install(request.param)


@pytest.fixture
def mod(host):
    host.lab.write(ORDERS, session=None)
    return host.install("mod")


@pytest.fixture
def driver(request, lab):
    """A host by the route that `on` names."""
    lab.write(ORDERS, session=None)
    driver = DRIVERS[request.param](lab)
    yield driver
    driver.close()
