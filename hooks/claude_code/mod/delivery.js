// Delivers exactly one copy of the hand-over. `compact` opens a slot; the host raises SessionStart inside it, where we
// fill the slot and only then tell the backup hooks to stand down; what is left to do after that cannot fail.
import { stir } from './pacing.js'
import { ask, measureConversation, reportBrief, session, tipIfRewound, writeBrief } from './daemon.js'

// For the backup hooks: that they are to stand down, or that we run but have no answer.
const IN_HAND = { workface_mod: true }
const RUNNING = { workface_mod_runs: true }

let slot // the compaction in progress: { tip, isPlanned, forking, brief, handover, dropped }
let opening, superseded // the hand-over that the session began with, before and after a compaction replaces it
let previous // the session that has just ended in this process

/** @type {Hook<'session.compact'>} */
export async function compact($, e, next) {
  if (e.agentId) return next(e)
  const facts = { instructions: e.instructions, trigger: e.trigger, ...(await measureConversation($, e.messages)) }
  if (e.trigger === 'precompute') {
    return next({ ...e, instructions: (await ask($, 'compacting', facts)).instructions || e.instructions })
  }
  stir($)
  /** @type {Record<string, any>} */
  const mine = (slot = { tip: await tipIfRewound($) })
  const stop = new AbortController()
  next.signal.addEventListener('abort', () => stop.abort())
  try {
    let plan = await ask($, 'compacting', facts)
    const forking = plan.fork && writeBrief($, plan.fork, stop)
    if (forking && plan.instructions) mine.forking = forking
    else if (forking) plan = await ask($, 'compacting', { ...facts, fork: await forking })
    mine.isPlanned = !plan.failure
    mine.brief = plan.brief
    const done = await next({ ...e, instructions: plan.instructions || e.instructions })
    return slot === mine ? withHandover(done) : done
  } finally {
    stop.abort()
    // Left open by a compaction that failed, it would silence the backup hooks for a later one that we are not asked about.
    if (slot === mine && !mine.handover) slot = undefined
  }
}

/** @type {Hook<'classic.PreCompact'>} */
export function quietBackup($, e, next) {
  return next({ ...e, ...(slot?.isPlanned && IN_HAND) })
}

/** @type {Hook<'session.compact'>} */
export async function compactAfterFailure($, e, next) {
  const done = await next(e)
  return e.agentId || e.trigger === 'precompute' ? done : withHandover(done)
}

/** @type {Hook<'classic.SessionStart'>} */
export async function startSession($, e, next) {
  if (e.agent_id) return next(e)
  // Inside this event, $.session.id() is wrong on resume and /branch.
  const who = { session: e.session_id, cwd: e.cwd, transcript: e.transcript_path }
  if (e.source === 'compact') return next({ ...e, ...(slot ? await fillSlot($, slot, who) : RUNNING) })
  const { context, failure } = await ask($, 'begin', { ...who, source: e.source, previous, hasScreen: session.hasScreen })
  opening = context
  superseded = previous = undefined
  const result = await next({ ...e, ...(failure ? RUNNING : IN_HAND) })
  return context ? { ...result, additionalContext: [...(result.additionalContext ?? []), context] } : result
}

/** @type {Hook<'session.end'>} */
export function endSession($, e, next) {
  previous = e.sessionId
  slot = undefined
  stir($)
  return next(e)
}

// The host keeps the last exchange across a compaction, and with it what the session began with if no reply followed.
/** @type {MatchedHook<'prompt.attachment', { type: 'hook_additional_context' }>} */
export function dropSuperseded($, e, next) {
  return next(superseded ? { ...e, text: e.text.replace(superseded, '') } : e)
}

/** @type {Hook<'classic.PostCompact'>} */
export async function checkSummary($, e, next) {
  const checking = e.agent_id || ask($, 'compacted', { session: e.session_id, cwd: e.cwd, summary: e.compact_summary })
  const [result] = await Promise.all([next({ ...e, ...IN_HAND }), checking])
  return result
}

// Returns the field for the backup hooks: to stand down, or else the brief that they are to deliver for us.
async function fillSlot($, mine, who) {
  if (mine.forking) mine.brief = await reportBrief($, await outlast($, mine.forking))
  const { context, dropped, failure } = await ask($, 'summarized', { ...who, brief: mine.brief, tip: mine.tip })
  session.isOwedNotes = false
  if (context && opening) {
    superseded = opening
    opening = undefined
    $.ui.invalidate('prompt.attachment')
  }
  Object.assign(mine, { handover: context, dropped })
  return failure ? { ...RUNNING, workface_brief: mine.brief } : IN_HAND
}

// A hook has 10 s of its own, but that clock stands still while one of its calls to the host is under way.
async function outlast($, promise) {
  let outcome = await Promise.race([promise, $.clock.sleep(1000).then(() => undefined)])
  while (!outcome) outcome = await Promise.race([promise, $.process.run(['/bin/sleep', '1']).then(() => undefined)])
  return outcome
}

function withHandover(done) {
  const { handover: text, dropped } = slot ?? {}
  slot = undefined
  if (!text || !done.messages) return done
  const [summary, ...kept] = done.messages.filter(message => !message.text.startsWith(dropped))
  return { ...done, messages: [summary, { role: 'user', text, toolUses: [] }, ...kept] }
}
