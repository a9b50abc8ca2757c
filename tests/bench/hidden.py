"""What it costs to keep much text hidden."""

import random

from bench.measure import interleave, paced, report_ratio, scene, warm
from bench.search import grown_by_short_rows
from support.transcripts import after_summary, attached

WORDS = "backfill refunds join index staging p99 rollback schema cents invoice queue retry flag batch lock".split()  # noqa: SIM905
HEREDOC = "cat > fix.py <<'EOF'\n" + "".join(f"total_{n} = backfill(refunds, batch={n})\n" for n in range(400)) + "EOF"


def at_work(lab, is_hiding):
    """A session on notes of 420 lines. Either 300 of them are omitted, and 100 others redacted, or none."""
    shuffler = random.Random(0)
    lines = [f"- {' '.join(shuffler.choices(WORDS, k=9))} `item_{number}`" for number in range(420)]
    lab.write("## Live state\n" + "\n".join(lines) + "\n", "work", session=None)
    warm(lab)
    if is_hiding:
        for number in range(2, 302):
            lab.verb("omit", None, tranche="work", number=number)
        secret = "\n".join(
            f"{shuffler.randbytes(24).hex()} {' '.join(shuffler.choices(WORDS, k=4))}" for _ in range(100)
        )
        lab.verb("redact", None, tranche="work", text=secret)
    talk = grown_by_short_rows(attached(lab, "claude", "work").add(("tool", "make sign\nE4471 in wombat")), 20)
    for _ in range(5):
        talk.add(("owner", f"Run this: {HEREDOC[:900]}"), ("tool", HEREDOC.replace("\n", " ") + "\ndone"))
    return talk.add(("summary", "so far"), ("agent", "ok"))


def as_agent(lab, talk, query):
    assert lab.verb("search", talk.id, "agent", host=talk.host, query=query)["data"]["hits"]


def costs():
    with scene() as plain, scene() as hiding:
        contenders = {}
        for name, lab in (("plain", plain), ("hiding", hiding)):
            talk = at_work(lab, lab is hiding)
            contenders[f"a hand-over {name}"] = paced(lambda lab=lab, talk=talk: after_summary(lab, talk))
            for what, query in (("a word", "wombat"), ("a question", "why does the backfill of refunds return self?")):
                contenders[f"a search for {what} {name}"] = paced(
                    lambda lab=lab, talk=talk, query=query: as_agent(lab, talk, query)
                )
        taken = interleave(contenders, 7)
    for what in ("a hand-over", "a search for a word", "a search for a question"):
        report_ratio(f"{what}, against none hidden", taken[f"{what} hiding"], taken[f"{what} plain"], 2)
