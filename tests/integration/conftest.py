import pytest

from support.lab import SESSION
from support.machines import bare_repository
from support.notes import ORDERS


@pytest.fixture
def laptop(served):
    """A machine that has sent its tranche to a bare repository."""
    served.remote = bare_repository(served)
    served.write(ORDERS)
    served.run("sync", "orders", "--remote", served.remote, "--yes")
    return served


@pytest.fixture
def desk(laptop, machine):
    """A second machine, which has fetched it."""
    other = machine("desk")
    other.git("config", "--global", "user.name", "Dana")
    other.run("sync", "orders", "--remote", laptop.remote)
    other.mark(SESSION, str(other.notes()))
    return other
