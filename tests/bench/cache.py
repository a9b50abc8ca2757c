"""What a compaction's requests cost at a provider that caches, against the host alone."""

import tempfile
from contextlib import closing

from bench.measure import report
from support import prefixes
from support.api import Reply
from support.lab import Lab
from support.notes import ORDERS
from support.routes import DRIVERS, SIX_ROUTES, without_us


def compaction(route, has_us):
    """Returns the requests for the summary and the brief, and those before them, in 200,000 characters."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, closing(Lab(folder)) as lab:
        lab.write(ORDERS, session=None)
        with closing(DRIVERS[route](lab) if has_us else without_us(route, lab)) as driver:
            driver.api.thinks = True
            if hasattr(driver, "use_provider"):
                driver.use_provider("anthropic")
            session = driver.session()
            if has_us:
                driver.attach(session, "orders")
            for number in range(10):
                driver.api.script(Reply("ok", cached=5000))
                session.send(f"Paste {number}: " + "a row of the report " * 1000)
            earlier = [request.body for request in driver.api.of("main")]
            driver.compact(session)
            return {kind: [it.body for it in driver.api.of(kind)] for kind in ("summary", "fork")}, earlier


def costs():
    def total(made, earlier):
        return sum(prefixes.input_cost(body, earlier) for bodies in made.values() for body in bodies)

    def cached(body, earlier):
        return 100 * max(prefixes.shared_characters(it, body) for it in earlier) / prefixes.size(body)

    for route in SIX_ROUTES:
        made, earlier = compaction(route, has_us=True)
        alone, before = compaction(route, has_us=False)
        is_hosts_cached = cached(alone["summary"][0], before) > 90
        for kind, name in (("summary", "the summary"), ("fork", "the brief")):
            for body in made[kind][:1]:
                share, has_target = cached(body, earlier), is_hosts_cached or kind == "fork"
                target = ("at least 95%", share >= 95) if has_target else ("the host's is not cached",)
                report(f"{route}: the cached prefix of {name}", f"{share:8.1f}%", *target)
        report(f"{route}: input cost, against the host alone", f"{total(made, earlier) / total(alone, before):8.2f}×")
