// Asks workfaced about an event, and applies the effects that any answer may carry.
import { request, unanswered } from '../../bridge.js'
import installed from './installed.js'
import { conversationSize } from './shapes.js'

// What more than one file needs to know of the session.
/** @type {Record<string, any>} */
export const session = {
  tool: undefined, // our tool's name, once it is registered
  asker: undefined, // the id and folder of the last request, which spare a tool call two questions to the host
  quietBelow: 0, // the fill up to which there is nothing to say, for as long as nothing changes
  pushes: 0,
  isPaced: false, // whether the daemon wants to hear when the session comes to rest
  isOwedNotes: false, // attached from the panel or in mid-turn, so the notes go with the next prompt or tool result
  isGuarded: false, // an organisation's guard is seated above us
  tools: undefined, // the names of the built-in tools that the session has, and of ours
  hasScreen: false,
  isInTurn: false,
  lastMessage: undefined, // the id of the message that ended the last turn
  isPanelDrawn: false,
  unplacedPanel: undefined, // one that the host will not show in a narrow terminal until the owner does something
}

let status = ''
let plan = '' // what we will do when the session has been idle
let followsChanges = false
let isForking = false

// Never throws: with no answer, the result has `failure`.
export async function ask($, event, facts = {}) {
  try {
    const { session: id, cwd, transcript } = facts
    const asker = (session.asker = id ? { session: id, cwd, transcript } : await whoAsks($))
    const effects = await request(system($), { event, ...asker, tools: session.tools, ...facts })
    await apply($, effects)
    return effects
  } catch (error) {
    return unanswered(error)
  }
}

async function whoAsks($) {
  const [id, cwd, info] = await Promise.all([$.session.id(), $.session.cwd(), $.session.info()])
  return { session: id, cwd, transcript: info.transcriptPath }
}

function system($) {
  return {
    start: (onText, onGone) => startBridge($, onText, onGone),
    write: (token, text) => $.process.send({ token, text }),
    end: token => void $.process.close({ token }).catch(() => {}),
    after: (ms, callback) => $.clock.after(ms, callback),
    onPush: () => onChange($),
  }
}

async function startBridge($, onText, onGone) {
  const { token } = await $.process.open({ argv: installed.bridge })
  void listen($, token, onText).then(onGone, onGone)
  return token
}

async function listen($, token, onText) {
  try {
    for (let piece; !(piece = await $.process.read({ token })).exit; ) if (piece.stream === 'stdout') onText(piece.text)
  } finally {
    session.quietBelow = 0
  }
}

export async function apply($, effects) {
  for (const line of effects.log ?? []) $.ui.log(line)
  if (effects.toast) $.ui.toast(effects.toast)
  const shown = [status, plan].join()
  status = effects.status ?? status
  plan = effects.plan ?? plan
  if ([status, plan].join() !== shown) $.ui.status([status, plan].filter(Boolean).join(' · ') || undefined)
  session.isPaced = effects.isPaced ?? session.isPaced
  followsChanges = effects.followsChanges ?? followsChanges
  if (effects.isOwedNotes) session.isOwedNotes = true
  if (effects.open) session.unplacedPanel = (await $.ui.open(effects.open)).isPlaced ? undefined : effects.open
  if (effects.close) await $.ui.close(effects.close)
  if (effects.redraw) $.ui.invalidate('ui.render')
}

function onChange($) {
  session.quietBelow = 0
  session.pushes++
  if (session.isPanelDrawn) $.ui.invalidate('ui.render')
  if (followsChanges || session.isGuarded) void ask($, 'refresh').then(({ wantsBrief }) => wantsBrief && relayBrief($))
}

// A rewind in the terminal is not in the transcript until the next prompt is. If there may have been one, resolves to
// the id of the last message that is left, or to '' for none.
export async function tipIfRewound($) {
  if (session.isInTurn || !(session.hasScreen || session.lastMessage)) return undefined
  try {
    if (session.lastMessage && !('deny' in (await $.session.messages({ after: session.lastMessage })))) return undefined
    return await lastMessage($)
  } catch {
    return undefined
  }
}

export async function listTools($) {
  const tools = await $.tool.list().catch(() => undefined)
  session.tools = tools?.map(({ name }) => name).filter(name => name === session.tool || !name.startsWith('mcp__'))
}

export async function lastMessage($) {
  const [last] = await $.session.messages({ last: 1 })
  return last ? last.uuid : ''
}

export async function measureConversation($, messages) {
  const { context: usage, promptCache } = await $.session.usage()
  const freeTokens = usage.window - (usage.tokens ?? 0)
  return { freeTokens, characters: conversationSize(messages), isCacheWarm: promptCache?.isWarm }
}

// Resolves to the fork's outcome, and never throws.
export async function writeBrief($, { prompt, timeoutMs }, stop = new AbortController()) {
  if (isForking) return { reason: 'busy' }
  let timedOut = false
  const timer = $.clock.after(timeoutMs, () => {
    timedOut = true
    stop.abort()
  })
  isForking = true
  try {
    const { text, reason, status } = await $.model.fork({ prompt }, { signal: stop.signal })
    return { text, reason, status, timedOut }
  } catch (error) {
    return { reason: String(error), timedOut }
  } finally {
    isForking = false
    timer.cancel()
  }
}

export async function reportBrief($, fork) {
  const { brief, failure } = await ask($, 'forked', { fork })
  return failure ? (await ask($, 'forked', { fork: { reason: failure } })).brief : brief
}

// Under the guard, a command hook has asked for the brief and will deliver it.
async function relayBrief($) {
  try {
    const { fork } = await ask($, 'compacting', await measureConversation($, await $.session.messages()))
    if (fork) await reportBrief($, await writeBrief($, fork))
  } catch (error) {
    await reportBrief($, { reason: String(error) })
  }
}
