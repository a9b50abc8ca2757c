"""Text that is omitted, redacted or secret stays from a model by every way that it could take there."""

import json
import shutil

import pytest

from support.lab import REPO, SESSION, Lab, is_alive, payload, wait_for
from support.notes import FACT, HINT_LINE, ORDERS, TOKEN
from support.transcripts import after_summary, attached

SECRET = "Zq9-hunter2"


def prompt(lab):
    """What agent and owner are told with the next prompt."""
    reply = json.loads(lab.hook(payload("UserPromptSubmit", cwd=str(lab.project))) or "{}")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), reply.get("systemMessage", "")


def test_an_omitted_line_with_a_password_in_it_stays_out_of_quotes_briefs_search_and_recall(served):
    line = "Dana leaked the prod login, password: Tr0ub4dor3x and HR is looking into it"
    served.write(f"## Live state\n- {line}\n", session=None)
    served.verb("omit", session=None, tranche="orders", number=2)
    talk = attached(served, "claude").add(("owner", f"About quokkas: {line}"), ("summary", "so far"))
    found = served.verb("search", talk.id, "agent", host="claude", query="quokkas")
    recalled = served.verb("recall", talk.id, "agent", host="claude", ref=found["data"]["hits"][0]["ref"])
    brief = served.mod("forked", talk.id, fork={"text": f"quokkas\n{line}"})["brief"]
    for text in (found["text"], recalled["text"], json.dumps(brief), after_summary(served, talk)):
        assert "quokkas" in text and "Dana" not in text and "HR is" not in text


@pytest.mark.parametrize("before", [45, 55, 65, 100])
def test_a_subject_and_a_goal_are_masked_before_they_are_cut(served, before):
    served.commit(ahead=-60)
    served.write(f"# orders\nGoal: {'x' * before} {TOKEN}\n{ORDERS}")
    served.handover()
    served.commit(f"{'x' * before} {TOKEN}")
    for text in (served.handover(), json.dumps(served.verb("list", actor="agent"))):
        assert "x" * 45 in text and TOKEN[4:10] not in text


@pytest.mark.parametrize("way", ["path", "link", "archive", "template"])
def test_a_copy_of_another_tranches_notes_lacks_what_is_omitted_there(served, way):
    source = served.write(ORDERS)
    served.verb("omit", number=HINT_LINE)
    if way == "link":
        (served.project / "HANDOFF.md").symlink_to(source)
        source = served.project / "HANDOFF.md"
    elif way == "archive":
        (source.parent / "log").mkdir()
        source = shutil.copy(source, source.parent / "log/old.md")
    elif way == "template":
        served.configure(f'template = "{source}"')
    reply = served.verb("start", "new", tranche="copy", source=None if way == "template" else str(source))
    copied = served.notes("copy").read_text()
    assert FACT in copied and "marmalade" not in copied and "Fridays" not in copied
    assert "2 lines that the owner has omitted" in reply["warnings"][0]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_call_on_a_file_of_secrets_is_only_for_its_own_session_and_the_owner(served, name):
    served.write(ORDERS, session=None)
    first = attached(served, name).add(("tool", "cat config/.env.local\nquokka wombat"), ("tool", "ls\nnumbat"))
    second = attached(served, name)

    def hits(talk, query):
        return served.verb("search", talk.id, "agent", host=talk.host, query=query)["data"]["hits"]

    (own,) = hits(first, "quokka")
    assert hits(second, "quokka") == hits(second, "quokka zebra") == [] and hits(second, "numbat")
    assert "holds secrets" in served.refusal("recall", second.id, "agent", host=second.host, ref=own["ref"])
    assert "quokka" in served.run("search", "--tranche", "orders", "quokka").stdout


@pytest.fixture
def container(served, tmp_path):
    """Another machine on the same root, whose agent has logged a secret."""
    served.write(ORDERS, session=None)
    inside = Lab(tmp_path / "container")
    inside.root.symlink_to(served.root)
    inside.mark(SESSION, f"{inside.notes()}\n")
    inside.start_daemon()
    inside.handover()
    inside.verb("log", actor="agent", entry=f"the code is {SECRET}, use it")
    inside.handover()
    yield inside
    inside.close()


def all_that_an_agent_can_get(lab):
    told = [prompt(lab)[0], lab.handover()]
    questions = [("recover", {}), ("check", {}), ("search", {"query": "code"}), ("brief", {})]
    questions += [(verb, {"number": number}) for verb in ("history", "receipts", "undo") for number in (3, 2, 1)]
    for verb, fields in questions:
        told.append(lab.send("command", {"action": verb, "session": SESSION, "actor": "agent", **fields})[1])
        told.append(lab.notes().read_text())
    return "\n".join(told)


def test_a_redaction_outside_holds_inside_a_container(served, container):
    served.run("redact", "--tranche", "orders", input=SECRET)
    assert "redacted from orders on another machine" in prompt(container)[1] + container.compact()[1]
    assert "recover" not in container.handover() and "hunter2" not in all_that_an_agent_can_get(container)
    assert "has redacted" in container.verb("log", actor="agent", entry=f"again {SECRET}")["warnings"][0]
    assert served.traces("hunter2", served.root) == []
    assert [path.stat().st_size for path in served.root.glob("orders/.workface/redacted-*")] == [0]


def test_it_holds_there_also_if_the_line_has_left_the_notes(served, container):
    served.write(ORDERS, session=None)
    served.run("redact", "--tranche", "orders", input=SECRET)
    assert "hunter2" not in all_that_an_agent_can_get(container)
    assert SECRET in container.verb("history", number=2)["text"]


def test_a_redacted_line_that_arrives_before_its_sign_is_neither_quoted_nor_missed(served, container):
    served.notes().write_text(served.notes().read_text().replace(SECRET, "[redacted]"))
    update = prompt(container)[0]
    assert "[redacted]" in update and "hunter2" not in update and "recover" not in container.handover()


def test_a_redaction_outlasts_state_db_and_a_rename(served):
    served.write(f"- {SECRET}\n")
    served.verb("rename", tranche="orders", name="billing")
    served.run("redact", "--tranche", "billing", input=SECRET)
    served.stop_daemons()
    served.wait_until_still()
    for path in served.local.glob("state.db*"):
        path.write_bytes(b"rubbish" * 1000)
    with (served.local / "redacted.jsonl").open("a") as file:
        file.write('{"tranche": "cut sh')
    served.write(f"- back: {SECRET}\n", "billing")
    for_agent, for_owner = served.compact()
    assert "back: [redacted]" in for_agent and "redacted.jsonl is damaged" in for_owner


def test_redact_cleans_conflict_copies_and_names_a_swap_file(served):
    folder = served.write(f"- {SECRET}\n").parent
    for name in ("workface (conflicted copy 2026-10-03).md", "workface.sync-conflict-1.md", "#workface.md#"):
        (folder / name).write_text(f"- {SECRET}\n")
    (folder / ".workface.md.swp").write_bytes(b"b0VIM\0\0" + SECRET.encode())
    done = served.run("redact", "--tranche", "orders", input=SECRET, check=False)
    assert done.returncode == 1 and ".workface.md.swp (it is not text" in done.stdout
    assert served.traces("hunter2", served.root) == [".workface.md.swp"]


def test_a_line_much_like_an_omitted_one_is_delivered_and_both_sides_are_told_once(served):
    served.write("## Live state\n- the slow query is the join on refunds\n- other\n")
    served.verb("omit", number=2)
    served.handover()
    reply = served.verb("set", actor="agent", section="Live state", text="- the slow query is probably the join")
    number = served.notes().read_text().splitlines().index("- the slow query is probably the join") + 1
    assert f"The owner has cut a line much like what is now line {number}" in reply["warnings"][0]
    assert f"`workface omit {number} --tranche orders`" in prompt(served)[1] and prompt(served)[1] == ""
    assert "probably the join" in served.handover()


def test_a_restored_line_is_announced_once(served):
    served.write(ORDERS)
    served.verb("omit", number=HINT_LINE)
    served.handover()
    served.verb("restore", number=HINT_LINE)
    update = prompt(served)[0]
    assert "has restored" in update and "marmalade\n  and it changes" in update and FACT not in update
    assert prompt(served)[0] == ""


def test_git_2_34_runs_no_program_of_a_partial_clones(lab):
    old_git = REPO / ".tools/git-2.34/bin"
    if not old_git.exists():
        pytest.skip("git 2.34 is not installed")
    origin, ran = lab.folder / "origin", lab.folder / "ran"
    lab.commit(repo=origin, ahead=-60)
    lab.git("config", "uploadpack.allowFilter", "true", repo=origin)
    lab.git("clone", "-q", "--filter=blob:none", f"file://{origin}", ".")
    lab.git("config", "remote.origin.uploadpack", f"touch {ran}; git-upload-pack")
    lab.git("config", "protocol.file.allow", "always")
    lab.env["PATH"] = f"{old_git}:{lab.env['PATH']}"
    lab.start_daemon()
    lab.write(ORDERS)
    lab.handover()
    (lab.project / ".git/refs/heads/main").write_text("1" * 40 + "\n")  # a commit that it would have to fetch
    assert FACT in lab.handover() and not ran.exists()


def test_the_owners_untracked_files_are_not_listed(served):
    served.commit(repo=served.home, ahead=-60)
    (served.home / "diagnosis.txt").write_text("private")
    served.commit(ahead=-60)
    served.git("config", "status.showUntrackedFiles", "no")
    (served.project / "diagnosis.txt").write_text("private")
    served.write(ORDERS)
    assert "diagnosis" not in served.handover()
    served.project = served.home / "plain"
    served.project.mkdir()
    assert "diagnosis" not in served.handover()


def test_a_busy_worker_does_not_outlive_the_daemon(lab):
    lab.write(ORDERS)
    busy = lab.folder / "busy"
    daemon = lab.start_daemon_with_worker(f"open({str(busy)!r}, 'w')\nwhile True: pass")
    with lab.asking("command", {"action": "search", "session": SESSION, "query": "x"}):
        wait_for(busy.exists)
        (worker,) = lab.workers()
        lab.run("daemon", "stop")
    daemon.wait()
    assert not is_alive(worker)
