"""The rules of a session, on plain data."""

import pytest
from msgspec import structs

from support.facts import HOST, NOW, PINNING_HOST, TRANCHE, delivered, facts, snapshot
from support.notes import FACT, ORDERS, sized
from workfaced.conversation.live_branch import Survey
from workfaced.data.session_state import SessionState, Unattached
from workfaced.handover.brief import BriefKept, BriefSkipped
from workfaced.handover.compose import notes_tag
from workfaced.notes.choices import Item
from workfaced.notes.document import OWNER
from workfaced.notes.mark import OWNER_MARK
from workfaced.session import beginning, events
from workfaced.session.caller import actor_for
from workfaced.session.effects import Attach, SaveReceipt
from workfaced.session.facts import Arrival, Health, LiveBranchFacts, Nearby, TurnFacts, UnreadableNotes, Version
from workfaced.session.machine import decide
from workfaced.session.outcome import IdleStep, Outcome
from workfaced.settings import Settings

NOTE = "- owner 2026-10-03 16:00: the rhubarb stays with me"
LONG = 50_000


def working(**changes):
    """A session that has had its hand-over."""
    before = facts(**changes)
    return delivered(before, decide(events.Compacted(), before))


def at_fill(tokens, threshold=100_000, **changes):
    return working(turn=TurnFacts(fill=events.Fill(tokens, threshold)), **changes)


def test_a_compaction_hands_the_notes_over_and_claims_nothing_until_the_reply_has_arrived():
    outcome = decide(events.Compacted(BriefKept("the brief")), facts())
    assert FACT in outcome.for_agent and "the brief" in outcome.for_agent
    assert outcome.write_now == ()
    assert any(isinstance(effect, SaveReceipt) for effect in outcome.write_on_delivery)


def test_a_turn_with_nothing_to_say_says_and_writes_nothing():
    outcome = decide(events.ToolFinished(), working())
    assert (outcome.for_agent, outcome.for_owner, outcome.write_now, outcome.write_on_delivery) == ("", (), (), ())


def test_notes_that_cannot_be_read_are_reported_to_both_sides():
    outcome = decide(events.Compacted(), facts(notes=UnreadableNotes("It is gone.", TRANCHE)))
    assert "It is gone." in outcome.for_agent and "It is gone." in outcome.for_owner[0]


def test_a_resumed_session_gets_the_notes_again_only_if_it_lacks_them_or_they_have_changed():
    session = working()
    resumed = events.Started("resume")
    holding = structs.replace(session, live_branch=LiveBranchFacts(survey=Survey(), held_tag=session.state.seen.tag))
    assert not notes_tag(decide(resumed, holding).for_agent)
    assert FACT in decide(resumed, session).for_agent
    assert "newer" in decide(resumed, structs.replace(holding, notes=snapshot(ORDERS + "- newer\n"))).for_agent


@pytest.mark.parametrize(("tokens", "is_sent"), [(79_999, False), (80_000, True), (99_999, True), (100_000, False)])
def test_the_flush_reminder_is_for_the_last_fifth_before_the_threshold(tokens, is_sent):
    assert bool(decide(events.Prompted(), at_fill(tokens)).for_agent) == is_sent


def test_the_flush_reminder_comes_once_for_each_compaction():
    session = at_fill(90_000)
    session = delivered(session, decide(events.Prompted(), session))
    assert decide(events.Prompted(), session).for_agent == ""
    handover = decide(events.Compacted(), session)
    assert "You were reminded" in handover.for_agent
    assert decide(events.Prompted(), delivered(session, handover)).for_agent


@pytest.mark.parametrize("hosts_own", [0, 46_000, 1_000_000])
def test_the_owners_threshold_wins_over_the_hosts(hosts_own):
    settings = {"compact_threshold": 100_000}
    assert decide(events.Prompted(), at_fill(85_000, hosts_own, settings=settings)).for_agent
    assert not decide(events.Prompted(), at_fill(45_000, hosts_own, settings=settings)).for_agent


def test_the_reminder_to_trim_comes_once_for_each_time_that_the_budget_is_passed():
    session = working()
    said = []
    for lines in (121, 122, 100, 130):
        session = structs.replace(
            session, notes=snapshot(sized(lines, 20)), settings=facts(settings={"updates": False}).settings
        )
        outcome = decide(events.ToolFinished(), session)
        said.append(bool(outcome.for_agent))
        session = delivered(session, outcome)
    assert said == [True, False, False, True]


def test_an_update_is_repeated_until_it_has_been_delivered():
    session = structs.replace(working(), notes=snapshot(owner_notes=(NOTE,)))
    for _ in range(2):
        outcome = decide(events.ToolFinished(), session)
        assert f"{NOTE}{OWNER_MARK}" in outcome.for_agent and outcome.write_now == ()
    assert decide(events.ToolFinished(), delivered(session, outcome)).for_agent == ""


@pytest.mark.parametrize(("author", "is_told"), [("s", False), ("another", True), (None, True)])
def test_a_session_hears_of_every_change_but_its_own(author, is_told):
    after = snapshot(ORDERS.replace("not pushed", "pushed"))
    versions = (Version(None, snapshot().curated), Version(author, after.curated))
    session = structs.replace(working(), notes=after, turn=TurnFacts(versions=versions))
    assert ("+ - HEAD 4f2a91c, pushed" in decide(events.ToolFinished(), session).for_agent) == is_told


def test_no_update_is_sent_that_could_not_be_marked_as_sent():
    session = structs.replace(working(), notes=snapshot(owner_notes=(NOTE,)), health=Health(can_save=False))
    assert decide(events.ToolFinished(), session).for_agent == ""


@pytest.mark.parametrize("kind", ["owner_notes", "unverified_notes"])
@pytest.mark.parametrize("omission", [Item(OWNER), Item(OWNER, NOTE)])
def test_a_subagent_gets_the_owners_notes_but_no_omitted_one(kind, omission):
    text = f"{ORDERS}\n## Owner notes\n{NOTE}\n"
    assert "rhubarb" in decide(events.SubagentStarted(), facts(notes=snapshot(text, **{kind: (NOTE,)}))).for_agent
    notes = snapshot(text, omissions=(omission,), **{kind: (NOTE,)})
    assert "rhubarb" not in decide(events.SubagentStarted(), facts(notes=notes)).for_agent


@pytest.mark.parametrize(
    ("source", "arrival", "settings", "joins"),
    [
        ("startup", Arrival(nearby=(Nearby(TRANCHE, NOW, "main", True),)), {}, False),
        ("startup", Arrival(nearby=(Nearby(TRANCHE, NOW, "main", True),)), {"follow_branch": True}, True),
        ("startup", Arrival(nearby=(Nearby(TRANCHE, NOW, "main", True),) * 2), {"follow_branch": True}, False),
        ("startup", Arrival(assigned=TRANCHE), {}, True),
        ("clear", Arrival(earlier=TRANCHE), {}, False),
        ("clear", Arrival(earlier=TRANCHE), {"follow_clear": True}, True),
        ("branch", Arrival(earlier=TRANCHE), {}, True),
        ("branch", Arrival(assigned=TRANCHE), {}, False),
    ],
)
def test_which_new_sessions_join_a_tranche(source, arrival, settings, joins):
    outcome = decide(events.Started(source, "before"), facts(notes=None, arrival=arrival, settings=settings))
    assert (Attach("s", TRANCHE) in outcome.write_now) == joins


def test_a_detach_holds_across_clear_against_auto_attach():
    detached = SessionState(unattached=Unattached(is_by_choice=True))
    arrival = Arrival(assigned=TRANCHE, earlier_state=detached)
    assert decide(events.Started("clear", "before"), facts(notes=None, arrival=arrival)).write_now == ()


@pytest.mark.parametrize(
    ("settings", "must_wait_for_brief", "is_beside"),
    [({}, False, True), ({}, True, False), ({"brief_first": True}, False, False)],
)
def test_the_brief_is_written_beside_the_summary_unless_it_is_to_go_first(settings, must_wait_for_brief, is_beside):
    outcome = decide(
        events.CompactionStarting(characters=LONG, must_wait_for_brief=must_wait_for_brief), facts(settings=settings)
    )
    assert outcome.brief_request and bool(outcome.summarizer_instructions) == is_beside


def test_a_host_that_writes_no_brief_has_the_summarizer_asked_for_its_details():
    def instructions(host):
        return decide(events.CompactionStarting(), facts(host)).summarizer_instructions

    assert len(instructions(structs.replace(HOST, writes_briefs=False))) > len(instructions(HOST))


def test_a_pinned_hand_over_stays_fixed_until_the_next_summary_whatever_the_clock_does():
    session = facts(PINNING_HOST)
    first = decide(events.ModelCalled(summary_id="2000"), session)
    newer = snapshot(ORDERS.replace("not pushed", "pushed at last"), written_at=NOW - 3600)
    session = delivered(session, first, notes=newer, now=NOW - 3600)
    held = frozenset({first.pins[0].key})
    assert [pin.text for pin in decide(events.ModelCalled(summary_id="2000", held=held), session).pins] == [None]
    assert decide(events.ModelCalled(summary_id="2000"), session).pins == first.pins
    (new,) = decide(events.ModelCalled(summary_id="1000", held=held), session).pins
    assert "pushed at last" in new.text and new.follows_summary


def test_newer_notes_are_pinned_at_the_end_and_again_if_their_message_is_taken_back():
    session = facts(PINNING_HOST)
    first = decide(events.ModelCalled(summary_id="1"), session)
    session = delivered(session, first, notes=snapshot(ORDERS.replace("not pushed", "pushed at last")))
    session = delivered(session, decide(events.Started("resume"), session))
    second = decide(events.ModelCalled(summary_id="1", last_message_id=7), session)
    assert second.pins[0] == first.pins[0] and second.pins[1].after == 7 and "pushed at last" in second.pins[1].text
    session = facts(PINNING_HOST)
    attach = decide(events.ModelCalled(last_message_id=7), session)
    gone_back = events.ModelCalled(last_message_id=9, lost=frozenset({attach.pins[0].key}))
    assert [pin.after for pin in decide(gone_back, delivered(session, attach)).pins] == [9]


def test_nothing_is_put_before_an_answer_and_a_side_request_gets_nothing_new():
    (late,) = decide(events.ModelCalled(summary_id="1", is_summary_answered=True), facts(PINNING_HOST)).pins
    assert not late.follows_summary
    assert decide(events.ModelCalled(summary_id="1", is_aside=True), facts(PINNING_HOST)).pins == ()


def test_a_skipped_brief_is_reported_where_the_hand_over_is_pinned():
    session = facts(PINNING_HOST)
    outcome = decide(events.CompactionStarting(characters=10), session)
    assert isinstance(outcome.brief, BriefSkipped)
    told = decide(events.ModelCalled(summary_id="1"), delivered(session, outcome)).for_owner
    assert told == ("Restored orders: 14 lines", "Handoff brief skipped: short conversation")


def test_only_a_person_outside_any_agent_is_the_owner():
    cases = [(True, False), (False, False), (True, True), (False, True)]
    assert [actor_for(is_typed, is_under_agent) for is_typed, is_under_agent in cases] == [
        "owner",
        "user",
        "agent",
        "agent",
    ]


def test_a_change_that_was_changed_back_is_not_reported():
    own = ORDERS + "- 2026-10-03 16:00 — its own entry\n"
    texts = {None: ORDERS, "s": own, "one": own.replace("- dry run first\n", ""), "two": own}
    versions = tuple(Version(author, snapshot(text).curated) for author, text in texts.items())
    session = structs.replace(working(), notes=snapshot(own), turn=TurnFacts(versions=versions))
    assert "\n- - dry run first" not in decide(events.ToolFinished(), session).for_agent


def test_adding_outcomes_drops_no_field():
    other = Outcome(summarizer_instructions="keep shas", task="go", is_handover_owed=True, idle_step=IdleStep("flush"))
    assert Outcome(for_agent="notes") + other == structs.replace(other, for_agent="notes")


@pytest.mark.parametrize(
    ("settings", "source", "is_interactive", "is_side_branch", "joins"),
    [
        ({}, "startup", True, True, True),
        ({}, "clear", True, True, True),
        ({}, "startup", False, True, False),
        ({}, "startup", True, False, False),
        ({"follow_clear": False}, "clear", True, True, False),
        ({"follow_clear": False}, "startup", True, True, True),
        ({"follow_branch": False}, "startup", True, True, False),
        ({"follow_branch": True}, "startup", False, False, True),
    ],
)
def test_who_attaches_by_branch(settings, source, is_interactive, is_side_branch, joins):
    arrival = Arrival(nearby=(Nearby(TRANCHE, NOW, "cents", True),), is_on_a_side_branch=is_side_branch)
    event = events.Started(source, is_interactive=is_interactive)
    assert bool(beginning.tranche_to_join(event, arrival, SessionState(), Settings(**settings))) == joins
