"""What every host must do, by every route."""

from support.api import SUMMARY
from support.notes import FACT, HINT_LINE, ORDERS, sized
from support.reading import copies
from support.routes import SIX_ROUTES, after_compaction, attached, on

pytestmark = on(*SIX_ROUTES, "oldest-mod", "oldest-hooks", "guarded", "toy")


def test_attaching_hands_the_notes_over(driver):
    attached(driver)
    assert copies(driver.sent) == [ORDERS.rstrip()]


def test_a_compaction_is_followed_by_one_verbatim_copy_of_full_notes(driver):
    session = attached(driver)
    driver.lab.write(changed := sized(120), session=None)
    sent = after_compaction(driver, session)
    assert copies(sent) == [changed.rstrip()] and sent.index(SUMMARY) < sent.index("line 0001") and FACT not in sent


def test_each_compaction_in_mid_turn_leaves_one_copy_without_what_is_omitted(driver):
    session = attached(driver)
    driver.compact_in_mid_turn(session)
    assert SUMMARY in driver.sent and copies(driver.sent) == [ORDERS.rstrip()]
    driver.lab.in_terminal("omit", HINT_LINE, "--tranche", "orders")
    driver.compact_in_mid_turn(session)
    assert driver.sent.count(FACT) == 1 and "marmalade" not in driver.sent


def test_resume_delivers_the_notes_as_they_are_now(driver):
    session = attached(driver)
    driver.lab.write(changed := sized(120), session=None)
    driver.resume(session).send("where were we")
    assert copies(driver.sent)[-1] == changed.rstrip()


def test_resume_adds_no_second_copy_of_unchanged_notes(driver):
    driver.lab.write(notes := sized(120), session=None)
    after_compaction(driver, session := attached(driver))
    for _ in range(2):
        (session := driver.resume(session)).send("where were we")
        assert copies(driver.sent) == [notes.rstrip()] and driver.sent.count("line 0001") == 1


def test_neighbours_in_one_folder_get_their_own_notes_or_none(driver):
    driver.lab.write("- the other work\n", "other", session=None)
    first, second, unattached = attached(driver), attached(driver, "other"), driver.session()
    unattached.send("hello")
    assert copies(after_compaction(driver, first)) == [ORDERS.rstrip()]
    assert copies(after_compaction(driver, second)) == ["- the other work"]
    assert copies(after_compaction(driver, unattached)) == []


def test_the_agent_sets_a_section_and_logs(driver):
    session = attached(driver)
    driver.agent_calls(session, {"action": "set", "section": "Live state", "text": "- HEAD 9c1d2e3, and all is well"})
    driver.agent_calls(session, {"action": "log", "entry": "moved on to the second batch of rows"})
    notes = driver.lab.notes().read_text()
    assert ")\n- HEAD 9c1d2e3, and all is well\n\n## Policies" in notes and notes.endswith(" batch of rows\n"), (
        driver.sent
    )


def test_all_of_it_works_with_no_daemon(driver):
    driver.lab.forbid_daemon()
    driver.lab.write(notes := sized(119), session=None)
    session = attached(driver)
    driver.agent_calls(session, {"action": "log", "entry": "by the fallback"})
    (copy,) = copies(after_compaction(driver, session))
    assert copy.startswith(notes) and copy.count("by the fallback") == 1


def test_doctor_passes_and_uninstall_leaves_the_notes(driver):
    assert driver.lab.unwell() == {}
    driver.lab.run("uninstall", "--purge")
    assert not driver.lab.local.exists() and driver.lab.notes().read_text() == ORDERS
