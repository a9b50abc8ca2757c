"""The hooks of one event share one hand-over, even when one of them has to ask twice."""

import os
import time
from types import SimpleNamespace

from workfaced.hosts.claude_code import part_cache
from workfaced.session.effects import RemoveFile
from workfaced.timeouts import Timeouts


def test_a_hook_that_gave_up_on_the_daemon_gets_its_part_of_the_same_reading(tmp_path):
    readings = iter((b"first", b"second"))
    services = SimpleNamespace(scratch=tmp_path, timeouts=Timeouts(1, 1, 1))

    def take(part, deadline):
        request = SimpleNamespace(id=f"hook {part}", deadline=deadline)
        pipeline = SimpleNamespace(services=services, request=request, on_delivery=[])
        reply = part_cache.take(pipeline, "event", part, lambda: [next(readings)] * 4)
        if RemoveFile(str(tmp_path / "event")) in pipeline.on_delivery:
            os.unlink(tmp_path / "event")
        return reply

    take(0, deadline=time.time())
    assert [take(part, time.time() + 3600) for part in (1, 2, 3)] == [b"first"] * 3
    assert take(0, deadline=None) == b"first"
    assert not os.listdir(tmp_path)
