// Forwards Claude Code's events to workfaced and applies its answers. Every rule and threshold lives there.
// The host lets `$` reach only top-level functions of this file, which is why the bridge is here too.
import { BRIDGE } from './installed.js'
import { asLogRows, build, conversationSize, toLine } from './shapes.js'

const TOOL = 'mcp__workface__workface'
const OUR_COMMAND = '<command-name>/workface</command-name>'
const PANE = 'workface'
const ANSWER_MS = 9000
const SETTLE_MS = 50
const PANEL_POLL_MS = 3000
const NO_ANSWER = 'workface is not answering. Run `workface doctor`.'

let bridge // a promise of { token, waiting }, while one is running
let slot // the compaction in progress: { brief, handover }
let opening, superseded // the hand-over that the session began with, before and after a compaction replaces it
let fold, previousSession, threshold, status, poll
let unplaced // a panel that the host will not show in a narrow terminal until the owner does something
let asker // the session and folder of the last request, which spare a tool call two questions to the host
let quietBelow = 0 // the fill up to which there is nothing to say, for as long as nothing changes
let hasScreen = false
let followsChanges = false
let isForking = false
let isInTurn = false
let isOwedNotes = false // attached from the panel or in mid-turn, so the notes go with the next prompt or tool result

// The bridge

async function openBridge($) {
  const { token } = await $.process.open({ argv: BRIDGE })
  const opened = { token, waiting: new Map(), isGone: false }
  void listen($, opened)
  return opened
}

async function listen($, opened) {
  try {
    let unread = ''
    for (let piece; !(piece = await $.process.read({ token: opened.token })).exit; ) {
      if (piece.stream !== 'stdout') continue
      const lines = (unread + piece.text).split('\n')
      unread = lines.pop()
      for (const line of lines) {
        const [id, outcome] = line.split(' ', 2)
        if (outcome === 'push') onChange($)
        else opened.waiting.get(id)?.({ outcome, text: line.slice(id.length + outcome.length + 2) })
      }
    }
  } catch {
    // It has gone, one way or another; the next request opens a new one.
  }
  opened.isGone = true
  for (const settle of opened.waiting.values()) settle({ outcome: 'gone' })
}

async function exchange($, id, line) {
  const mine = (bridge ??= openBridge($))
  const opened = await mine.catch(() => undefined)
  const reply = opened && !opened.isGone ? await send($, opened, id, line) : { outcome: 'gone' }
  if ((reply.outcome === 'gone' || reply.outcome === 'stuck') && bridge === mine) {
    bridge = undefined
    if (opened) void $.process.close({ token: opened.token }).catch(() => {})
  }
  return reply
}

async function send($, opened, id, line) {
  const answered = new Promise(settle => opened.waiting.set(id, settle))
  const timer = $.clock.after(ANSWER_MS, () => opened.waiting.get(id)?.({ outcome: 'stuck' }))
  try {
    await $.process.send({ token: opened.token, text: line })
    return await answered
  } catch {
    // Either the bridge is dying, which `listen` will hear, or the host has cancelled this hook and the bridge is well.
    await $.clock.sleep(SETTLE_MS)
    return { outcome: opened.isGone ? 'gone' : 'unsent' }
  } finally {
    timer.cancel()
    opened.waiting.delete(id)
  }
}

// Never throws: with no answer, the result has `failure`.
async function ask($, event, facts = {}) {
  try {
    const id = crypto.randomUUID()
    const [session, cwd] = facts.session ? [facts.session, facts.cwd] : await Promise.all([$.session.id(), $.session.cwd()])
    const line = toLine(id, { event, ...(asker = { session, cwd }), ...facts })
    let reply = await exchange($, id, line)
    // The id is the same, so a write that did land is not made again.
    if (reply.outcome === 'gone' || reply.outcome === 'unsent') reply = await exchange($, id, line)
    if (reply.outcome !== 'ok') return { failure: reply.text ?? NO_ANSWER }
    const effects = JSON.parse(reply.text)
    await apply($, effects)
    return effects
  } catch (error) {
    return { failure: `${NO_ANSWER} (${error})` }
  }
}

async function apply($, effects) {
  for (const line of effects.log ?? []) $.ui.log(line)
  if (effects.toast) $.ui.toast(effects.toast)
  if ('status' in effects && effects.status !== (status ?? '')) $.ui.status((status = effects.status) || undefined)
  followsChanges = effects.followsChanges ?? followsChanges
  if (effects.isOwedNotes) isOwedNotes = true
  if (effects.open) unplaced = (await $.ui.open(effects.open)).isPlaced ? undefined : effects.open
  if (effects.close) await $.ui.close(effects.close)
  if (effects.redraw) $.ui.invalidate('ui.render')
}

// The panel

function onChange($) {
  quietBelow = 0
  if (poll) $.ui.invalidate('ui.render')
  if (followsChanges) void ask($, 'refresh')
}

// Ages and commits change with no file to tell of it, so an open panel asks again. Drawing costs far more than asking.
function pollWhileOpen($, room, drawn) {
  poll?.cancel()
  const mine = (poll = $.clock.after(PANEL_POLL_MS, async () => {
    const isOpen = (await $.ui.panes()).some(pane => pane.id === PANE)
    const tree = isOpen && (await ask($, 'draw', { room })).tree
    if (poll !== mine) return
    if (!isOpen) poll = undefined
    else if (JSON.stringify(tree) === JSON.stringify(drawn)) pollWhileOpen($, room, drawn)
    else $.ui.invalidate('ui.render')
  }))
}

async function press($, action, value) {
  const { failure } = await ask($, 'press', { action, value })
  if (failure) $.ui.toast(failure)
}

// Reminders and asks

// The threshold changes with the model and is slow to get, so it is asked for once a prompt.
async function measureFill($, isPrompt) {
  const { context: usage } = await $.session.usage(isPrompt || threshold === undefined ? { breakdown: 'summary' } : undefined)
  if (usage.breakdown) threshold = usage.breakdown.autoCompactThreshold ?? null
  return { tokens: usage.tokens, threshold }
}

async function withNudges($, carrier, facts) {
  const wasOwed = isOwedNotes
  isOwedNotes = false // at once, since tool calls finish side by side
  const { context, failure, quietBelow: quiet = 0 } = await ask($, 'turn', { ...facts, isOwedNotes: wasOwed })
  quietBelow = quiet
  if (failure) isOwedNotes ||= wasOwed
  return context ? { ...carrier, context: [...(carrier.context ?? []), context] } : carrier
}

// Compaction

async function writeBrief($, { prompt, timeoutMs }) {
  if (isForking) return { reason: 'another is being written' }
  const stop = new AbortController()
  const timer = $.clock.after(timeoutMs, () => stop.abort())
  isForking = true
  try {
    const { text, reason, status } = await $.model.fork({ prompt }, { signal: stop.signal })
    return { text, reason, status, timedOut: stop.signal.aborted }
  } catch (error) {
    return { reason: String(error), timedOut: stop.signal.aborted }
  } finally {
    isForking = false
    timer.cancel()
  }
}

// Synchronous: the safety net has stood down by now, so nothing here may fail.
function withHandover(done) {
  const text = slot?.handover
  slot = undefined
  if (!text || !done.messages) return done
  // The host keeps the last exchange, and an older hand-over would stay with the command that brought it.
  const [summary, ...kept] = done.messages.filter(message => !message.text.startsWith(OUR_COMMAND))
  return { ...done, messages: [summary, { role: 'user', text, toolUses: [] }, ...kept] }
}

async function compact($, e, next) {
  if (e.agentId) return next(e)
  const { context: usage } = await $.session.usage()
  const facts = { instructions: e.instructions, freeTokens: usage.window - (usage.tokens ?? 0) }
  if (e.trigger === 'precompute') {
    return next({ ...e, instructions: (await ask($, 'compacting', facts)).instructions || e.instructions })
  }
  const mine = (slot = {})
  let plan = await ask($, 'compacting', { ...facts, characters: conversationSize(e.messages) })
  if (plan.fork) plan = await ask($, 'compacting', { ...facts, fork: await writeBrief($, plan.fork) })
  const { instructions, brief } = plan
  mine.brief = brief
  const done = await next({ ...e, instructions: instructions || e.instructions })
  return slot === mine ? withHandover(done) : done
}

// The tag makes the safety net stand down, so it goes on only once we hold the hand-over.
async function sessionStart($, e, next) {
  if (e.agent_id) return next(e)
  const who = { session: e.session_id, cwd: e.cwd }
  if (e.source === 'compact') {
    const mine = slot
    if (!mine) return next(e)
    const { context, failure } = await ask($, 'summarized', { ...who, brief: mine.brief })
    mine.handover = context
    isOwedNotes = false
    if (context && opening) {
      ;[superseded, opening] = [opening, undefined]
      $.ui.invalidate('prompt.attachment')
    }
    return next(failure ? { ...e, workface_brief: mine.brief } : { ...e, workface_mod: true })
  }
  const previous = previousSession
  previousSession = undefined
  const { context, failure } = await ask($, 'begin', { ...who, source: e.source, previous })
  ;[opening, superseded] = [context, undefined]
  const result = await next(failure ? e : { ...e, workface_mod: true })
  return context ? { ...result, additionalContext: [...(result.additionalContext ?? []), context] } : result
}

export const register = on => {
  on('session.start', async ($, e, next) => {
    hasScreen = e.isInteractive
    const hello = await ask($, 'hello', { isInteractive: e.isInteractive })
    if (hello.failure) {
      $.ui.log(hello.failure)
    } else {
      fold = hello.fold
      await $.command.register(hello.command)
      await $.tool.register(hello.tool)
    }
    return next(e)
  })

  on('session.end', ($, e, next) => {
    previousSession = e.sessionId
    slot = undefined
    return next(e)
  })

  on('turn.start', ($, e, next) => {
    if (!e.agentId) isInTurn = true
    return next(e)
  })

  on('turn.complete', ($, e, next) => {
    if (!e.agentId) isInTurn = false
    return next(e)
  })

  on('classic.SessionStart', sessionStart)

  on('session.compact', compact).catch(async ($, e, next) => {
    const done = await next(e)
    return e.agentId || e.trigger === 'precompute' ? done : withHandover(done)
  })

  // What a session begins with is kept too, if no reply has followed it.
  on('prompt.attachment', { type: 'hook_additional_context' }, ($, e, next) =>
    next(superseded ? { ...e, text: e.text.replace(superseded, '') } : e),
  )

  on('classic.PostCompact', async ($, e, next) => {
    if (!e.agent_id) await ask($, 'compacted', { session: e.session_id, cwd: e.cwd, summary: e.compact_summary })
    return next(e)
  })

  on('command.run', { command: 'workface' }, async ($, e) => {
    const isPanelOpen = (await $.ui.panes()).some(pane => pane.id === PANE && pane.isPlaced)
    const { text, context, failure } = await ask($, 'slash', { arguments: e.args, origin: e.origin.kind, isPanelOpen, hasScreen, isInTurn })
    const shown = text ?? failure
    if (!isInTurn || !shown) return { text: shown, context: context ? [context] : undefined, isTextDisplayOnly: true }
    // In mid-turn the host would show the text to the model too, omitted lines and all. A log row it never does.
    for (const row of asLogRows(shown)) $.ui.log(row)
    return {}
  })

  on('prompt.submit', async ($, e, next) => {
    if (e.command) return next(e)
    if (unplaced) await apply($, { open: unplaced })
    return next(await withNudges($, e, { origin: e.origin.kind, ...(await measureFill($, true)) }))
  })

  on('tool.call', async ($, e, next) => {
    const fill = e.agentId ? undefined : measureFill($, false).catch(() => ({}))
    let result
    if (e.tool === TOOL) {
      const { answer, failure } = await ask($, 'tool', { arguments: e })
      result = answer ?? { deny: failure }
    } else {
      result = await next(e)
    }
    if (e.agentId || result.deny !== undefined) return result
    const facts = { ...asker, ...(await fill) }
    return result.isReadOnly && !isOwedNotes && facts.tokens < quietBelow ? result : withNudges($, result, facts)
  })

  on('ui.render', { component: 'Pane', requestId: 'workface' }, async ($, e) => {
    const { bodyColumns: columns, placement, scroll } = e.props
    const room = { columns, placement, rows: scroll.bodyRows, offset: scroll.offset }
    const { tree, failure } = await ask($, 'draw', { room })
    pollWhileOpen($, room, tree)
    return build($.ui.resolve(e), tree ?? { type: 'Text', props: {}, children: [failure] }, (action, value) => press($, action, value))
  })

  on('ui.render', { component: 'UserMessage' }, ($, e, next) => {
    if (!fold || e.props.isExpanded || !e.props.text.startsWith(fold.prefix)) return next(e)
    return h($.ui.resolve(e).Text, { dimColor: true, wrap: 'truncate' }, fold.text)
  })

  // Tab can scroll the panel without a redraw, and lines far from view have no controls yet.
  on('ui.focus', { requestId: 'workface' }, async ($, e, next) => {
    const moved = await next(e)
    $.ui.invalidate('ui.render')
    return moved
  })

  on('ui.close', { id: 'workface' }, async ($, e, next) => {
    if (e.origin.kind === 'person') await ask($, 'closed')
    return next(e)
  })
}
