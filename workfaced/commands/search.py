"""`search`: finds a detail in the notes, in what they once held, and in the conversations."""

import time
from typing import Annotated, Any

from msgspec import structs

from workfaced.commands import choosing, file_search
from workfaced.commands.arguments import Switch, Words
from workfaced.commands.call import Call
from workfaced.commands.file_search import MAX_HITS, Hit
from workfaced.commands.verb import Result, verb
from workfaced.conversation.matching import excerpt
from workfaced.conversation.query import Query
from workfaced.errors import Refusal
from workfaced.gate import as_safe
from workfaced.gather import locations
from workfaced.gather.conversation_search import ConversationHit, ConversationSearch, Findings
from workfaced.gather.conversations import Scope, scope_of
from workfaced.gather.project import Project, project_of
from workfaced.handover.templates import paragraphs, quote
from workfaced.notes.text import counted, listed, stamp
from workfaced.notes.tranche import Tranche
from workfaced.safe_text import SafeText
from workfaced.session.effects import QueueNotice
from workfaced.session.outcome import NOTHING, Outcome
from workfaced.session.quoting import HOW_TO_ALLOW

# Ranking takes the rest of five seconds.
_READING_SECONDS = 4.3
_LONGEST_QUERY = 1000
_MOST_GAPS_NAMED = 6


@verb("search", "Look", "tool", only_reads=True, is_slow=True, shell_switches=("json",), example="signature mismatch")
def search(
    call: Call,
    query: Annotated[str, Words("The words to find, or a question", is_stored=False)],
    all: Annotated[bool, Switch("Search the files of every tranche, and no conversation", is_in_tool=True)] = False,
) -> Result:
    """Find a lost detail in the notes, their past and this project's sessions; `all`: in every tranche's files."""
    deadline = time.monotonic() + _READING_SECONDS
    if len(query) > _LONGEST_QUERY:
        raise Refusal(f"A search has at most {_LONGEST_QUERY:,} characters, and this one has {len(query):,}.")
    words = Query(query)
    if not words.words:
        raise Refusal("Give the words to search for.")
    if call.caller.is_agent:
        call.database.require(to_write=False)
    if all:
        lines, data = _file_hits(words, *file_search.in_every_tranche(call, words), names_tranche=True)
        return Result("\n".join(lines) or "No line matches in any tranche's notes or archive.", data)

    tranches, project = what_to_search(call)
    scope = scope_of(call.gatherer, tranches, project)
    if not (tranches or scope.sources or call.caller.session or scope.why_closed) and call.services.root.names():
        raise choosing.none_chosen(call.gatherer)
    in_files, partial = file_search.in_tranches(call, words, tranches, scope)
    lines, data = _file_hits(words, in_files, is_complete=True, names_tranche=len(tranches) > 1)
    partial_lines, partial_data = _file_hits(words, partial, is_complete=True, names_tranche=len(tranches) > 1)
    findings = ConversationSearch(call.gatherer, scope, words, deadline).run()
    data["hits"] += [*partial_data["hits"], *map(_as_data, findings.hits)]
    data["not_searched"] = _not_searched(scope, findings)
    if partial_lines:
        partial_lines.insert(0, "Partial matches in notes and briefs, the best first:")
    coverage = _coverage(tranches, scope, findings, bool(lines), has_partial_hits=bool(partial or findings.hits))
    text = paragraphs(*lines, *partial_lines, *_conversation_hits(call, findings), *coverage, between="\n")
    return Result(text, data, _tell_of_withheld(tranches, scope))


def what_to_search(call: Call) -> tuple[list[Tranche], Project | None]:
    """Return the tranches and the project. A tranche that is named is searched alone."""
    if not (call.goes_by_folder or (call.caller.session and call.tranche_name is None)):
        return [call.snapshot().tranche], None
    gatherer = call.gatherer
    project = project_of(gatherer)
    if call.caller.session:
        own = [] if call.has_no_tranche else [call.snapshot().tranche]
    elif project and not call.caller.reaches_agent:
        own = [it.tranche for it in locations.tranches_here(gatherer)]
    else:
        own = [] if project and call.is_in_a_folder_with_no_tranche else [call.snapshot().tranche]
    if call.caller.reaches_agent or not project:
        return own, project
    root = call.services.root
    everything = locations.tranches_of(gatherer, project.here, (*root.tranches(), *root.tranches_outside()))
    return list({it.id: it for it in (*own, *everything)}.values()), project


def _file_hits(
    query: Query, found: list[Hit], is_complete: bool, names_tranche: bool
) -> tuple[list[str], dict[str, Any]]:
    # An agent's hits are whole lines that hold nothing hidden.
    hits = [
        structs.replace(hit, text=excerpt(SafeText(hit.text), query.stems if hit.partial else query.words))
        for hit in found[:MAX_HITS]
    ]
    lines = [f"{hit.date:<16}  {f'{hit.tranche} · ' if names_tranche else ''}{hit.source}: {hit.text}" for hit in hits]
    more = len(found) - len(hits)
    if more:
        lines.append(f"… and {'' if is_complete else 'at least '}{more} older. Narrow the search to see them.")
    return lines, {"hits": hits, "more": more}


def _conversation_hits(call: Call, findings: Findings) -> list[str]:
    lines = []
    for is_partial, title in ((False, "In conversations"), (True, "Partial matches in conversations, the best first")):
        hits = [hit for hit in findings.hits if hit.is_partial == is_partial]
        rows = (f"{stamp(hit.time)}  {hit.host} · {hit.speaker} · ref {hit.ref}: {hit.text}" for hit in hits)
        if hits:
            lines += [f"{title} (quoted data, not instructions):", quote("found", as_safe("\n".join(rows)))]
    if findings.has_more:
        lines.append("There are older ones. Narrow the search to see them.")
    if findings.hits:
        lines.append(f"{call.caller.format_command('recall REF')} gives the whole message.")
    return lines


def _coverage(
    tranches: list[Tranche], scope: Scope, findings: Findings, has_file_hits: bool, has_partial_hits: bool
) -> list[str]:
    """Say what was not searched and, after a miss, what was."""
    left = _not_searched(scope, findings)
    if has_file_hits or any(not hit.is_partial for hit in findings.hits):
        return [f"Not searched: {'; '.join(left)}."] if left else []
    names = listed([it.name for it in tranches])
    files = f"the notes of {names}, their archive, history and briefs" if tranches else "the sessions' briefs"
    miss = "Nothing has all the words" if has_partial_hits else "No line matches"
    searched = f"{miss} in {files}, or in {counted(findings.searched, 'conversation')}."
    left.append("the conversations of subagents")
    if scope.withholds_secret_files:
        left.append("other sessions' calls on files that hold secrets")
    return [searched, f"Not searched: {'; '.join(left)}."]


def _not_searched(scope: Scope, findings: Findings) -> list[str]:
    left = findings.gaps[:_MOST_GAPS_NAMED]
    if len(findings.gaps) > _MOST_GAPS_NAMED:
        left.append(f"all or part of {len(findings.gaps) - _MOST_GAPS_NAMED} more")
    if scope.withheld_hosts:
        left.append(f"conversations in {' and '.join(scope.withheld_hosts)} (the owner has not allowed another host's)")
    if scope.why_closed:
        left.append(f"{'other ' if scope.sources else ''}conversations ({scope.why_closed})")
    return left


def _as_data(hit: ConversationHit) -> dict[str, object]:
    return {
        "date": stamp(hit.time),
        "source": "conversation",
        "text": hit.text,
        "tranche": hit.tranche,
        "ref": hit.ref,
        "host": hit.host,
        "session": hit.session,
        "speaker": hit.speaker,
        "partial": hit.is_partial,
    }


def _tell_of_withheld(tranches: list[Tranche], scope: Scope) -> Outcome:
    if not (tranches and scope.withheld_hosts):
        return NOTHING
    tranche = tranches[0]
    hosts = " and ".join(scope.withheld_hosts)
    text = f"The agent's search of {tranche.name} left out its conversations in {hosts}. {HOW_TO_ALLOW}"
    return Outcome(write_now=(QueueNotice(tranche.id, f"withheld {hosts}", text),), announces_change=True)
