import pytest

from support.notes import ORDERS


@pytest.fixture(params=["mod", "hooks"])
def either(request, host):
    """Claude Code with workface installed, by each route in turn."""
    host.lab.write(ORDERS, session=None)
    return host.install(request.param)


@pytest.fixture
def mod(host):
    host.lab.write(ORDERS, session=None)
    return host.install("mod")
