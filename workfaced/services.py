"""What a process keeps from one request to the next."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workface_client.places import Places
from workfaced.conversation.read_ahead import RecapsAhead
from workfaced.reality.commits import CommitCounter
from workfaced.reality.disk import PathLooker
from workfaced.reality.questions import GitQuestions
from workfaced.store.applied_requests import AppliedRequests
from workfaced.store.config import ConfigFile
from workfaced.store.database import Database
from workfaced.store.records import Records
from workfaced.store.write_queue import WriteQueue
from workfaced.timeouts import Timeouts
from workfaced.tranche.root import Root
from workfaced.tranche.summary_cache import SummaryCache

_GIT_THREADS = 4


class Services:
    def __init__(self, places: Places, timeouts: Timeouts, before_migrating: Callable[[], None] = lambda: None) -> None:
        self.places = places
        self.local = Path(places.local)
        # Where a host's adapter may keep text for a moment. It is erased along with history.
        self.scratch = self.local / "readings"
        # The private copies that `edit` has the owner work on.
        self.drafts = self.local / "drafts"
        # The bare repository of `sync`. It holds only what a remote has too, so it may be removed at any time.
        self.sync_repository = self.local / "sync.git"
        self.timeouts = timeouts
        self.database = Database(self.local, timeouts, before_migrating)
        self.writes = WriteQueue(self.database)
        self.records = Records(self.database)
        self.applied_requests = AppliedRequests(self.local, timeouts)
        self.root = Root(Path(places.root), self.database)
        self.config = ConfigFile(self.root.config, self.local)
        self.recaps = RecapsAhead()
        self.summaries = SummaryCache()
        git_threads = ThreadPoolExecutor(_GIT_THREADS, thread_name_prefix="git")
        self.commit_counter = CommitCounter(git_threads, timeouts)
        self.git = GitQuestions(git_threads, timeouts)
        self.path_looker = PathLooker(timeouts)
        # The daemon sets this.
        self.is_watching: Callable[[], bool] = lambda: False
        # A fallback sets this when it has to stand in for a daemon that keeps failing to start.
        self.daemon_warning = ""
