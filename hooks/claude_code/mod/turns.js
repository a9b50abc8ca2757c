// Between compactions: the slash command, the agent's tool, reminders and asks.
import { apply, ask, lastMessage, listTools, session, tipIfRewound } from './daemon.js'
import { pace, stir } from './pacing.js'
import { findPanel } from './panel.js'

let threshold
let file // the notes, as they were at the last request
let unsentTask = '' // of `attach NAME TASK`

/** @type {Hook<'turn.start'>} */
export function startTurn($, e, next) {
  if (e.agentId) return next(e)
  session.isInTurn = true
  stir($)
  return next(e)
}

/** @type {Hook<'turn.complete'>} */
export async function endTurn($, e, next) {
  if (e.agentId) return next(e)
  session.isInTurn = false
  session.lastMessage = await lastMessage($).catch(() => undefined)
  pace.wasInterrupted = e.reason !== 'answer'
  sendTask($)
  return next(e)
}

/** @type {MatchedHook<'command.run', { command: 'workface' }>} */
export async function runCommand($, e) {
  const isPanelOpen = (await findPanel($))?.isPlaced
  await listTools($)
  const { hasScreen, isInTurn } = session
  const facts = { arguments: e.args, origin: e.origin.kind, isPanelOpen, hasScreen, isInTurn }
  const { failure, text, context, task } = await ask($, 'slash', facts)
  if (failure) $.ui.log(failure)
  // The host takes no prompt from inside a command. In a turn, the task waits for its end.
  unsentTask = [unsentTask, task].filter(Boolean).join('\n')
  if (task) $.clock.after(0, () => sendTask($))
  return text ? { text, context: context ? [context] : undefined, isTextDisplayOnly: true } : {}
}

// `claude -p` may exit before the timer has run, but not before the command's rows are stored.
/** @type {MatchedHook<'session.append', { door: 'command' }>} */
export function storeCommand($, e, next) {
  sendTask($)
  return next(e)
}

function sendTask($) {
  if (!unsentTask || session.isInTurn) return
  const text = unsentTask
  unsentTask = ''
  $.prompt.submit({ text, asUser: true }).catch(error => $.ui.log(`The task was not sent: ${error}`))
}

/** @type {Hook<'prompt.submit'>} */
export async function submitPrompt($, e, next) {
  if (e.command) return next(e)
  if (e.origin.kind !== 'plugin' || e.origin.name !== 'workface') pace.promptedAt = Date.now() / 1000
  if (session.unplacedPanel) await apply($, { open: session.unplacedPanel })
  const [fill, tip] = await Promise.all([measureFill($, true), tipIfRewound($), listTools($)])
  return next(await withNudges($, e, { origin: e.origin.kind, tip, ...fill }))
}

/** @type {Hook<'tool.call'>} */
export async function callTool($, e, next) {
  const fill = e.agentId ? undefined : measureFill($, false).catch(() => ({}))
  // Under the guard our tool is answered at `tool.run`, once the host's permission check has let it through.
  const result = e.tool === session.tool && !session.isGuarded ? await callOurs($, e) : await next(e)
  if (e.agentId || result.deny !== undefined) return result
  const facts = { ...session.asker, ...(await fill), tool: e.tool, file: 'file_path' in e && !result.isError ? e.file_path : undefined }
  const isUnchanged = (result.isReadOnly && file?.isWatched) || !(await hasChanged($))
  const isQuiet = isUnchanged && !session.isOwedNotes && facts.tokens < session.quietBelow
  return isQuiet ? result : withNudges($, result, facts)
}

// The push for a change that this very call has made may still be on its way.
async function hasChanged($) {
  const [then, now] = [file, file && (await $.fs.stat(file.path).catch(() => undefined))]
  return then && !(now?.size === then.size && Math.abs(now.mtimeMs - then.mtimeMs) < 1)
}

export async function callOurs($, e) {
  const { answer, failure } = await ask($, 'tool', { arguments: e })
  return answer ?? { deny: failure }
}

// The threshold changes with the model and is slow to get, so it is asked for once a prompt.
async function measureFill($, isPrompt) {
  const detail = isPrompt || threshold === undefined ? { breakdown: 'summary' } : undefined
  const { context: usage } = await $.session.usage(detail)
  if (usage.breakdown) threshold = usage.breakdown.autoCompactThreshold ?? null
  return { tokens: usage.tokens, threshold }
}

async function withNudges($, carrier, facts) {
  const { isOwedNotes, pushes } = session
  session.isOwedNotes = false // at once, since tool calls finish side by side
  const { context, failure, quietBelow = 0, file: notes } = await ask($, 'turn', { ...facts, isOwedNotes })
  session.quietBelow = session.pushes === pushes ? quietBelow : 0
  file = notes
  if (failure) session.isOwedNotes ||= isOwedNotes
  return context ? { ...carrier, context: [...(carrier.context ?? []), context] } : carrier
}
