import os

import pytest
from hypothesis import settings

from support.host import Host
from support.lab import Lab

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # Codex will not make its helpers in a home under /tmp.
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/var/tmp")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A scratch home with no daemon yet. Clients in the test's own process get its environment too."""
    lab = Lab(tmp_path, forks=True)
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    yield lab
    lab.close()


@pytest.fixture
def served(lab):
    """A scratch home with a real daemon."""
    daemon = lab.start_daemon()
    yield lab
    daemon.kill()
    daemon.wait()


@pytest.fixture
def host(lab):
    host = Host(lab)
    yield host
    host.close()


@pytest.fixture
def machine(lab):
    """Makes another machine, with a daemon."""
    made = []

    def make(name):
        made.append(Lab(lab.folder / name, forks=True))
        made[-1].start_daemon()
        return made[-1]

    yield make
    for other in made:
        other.close()
