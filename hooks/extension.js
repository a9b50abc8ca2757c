// What the adapters for hosts with Node's modules share: the bridge's process, and the texts that they splice in.
import { spawn } from 'node:child_process'
import { existsSync as isOnDisk } from 'node:fs'
import { request, unanswered } from './bridge.js'
import installed from './installed.js'

const system = {
  async start(onText, onGone) {
    const child = spawn(installed.bridge[0], installed.bridge.slice(1), { stdio: ['pipe', 'pipe', 'ignore'] })
    child.on('error', onGone).on('close', onGone)
    child.stdin.on('error', onGone)
    child.stdout.setEncoding('utf8').on('data', onText)
    // It must not keep the host from exiting, and it leaves when its input closes.
    for (const handle of [child, child.stdin, child.stdout]) handle.unref?.()
    return child
  },
  write: (child, line) => child.stdin.write(line),
  end: child => child.kill('SIGKILL'),
  after(ms, callback) {
    const timer = setTimeout(callback, ms)
    return { cancel: () => clearTimeout(timer) }
  },
  onPush() {},
}

const pinned = new Map() // by session: { texts, pins }. Texts go by their pin's key
let lastFailure

// Never throws: with no answer, the result has `failure`. `who.tell` shows the owner a line.
export async function ask({ tell, showStatus, ...who }, event, facts = {}) {
  try {
    const effects = await request(system, { event, ...who, ...facts })
    if (effects.failure && !isOnDisk(installed.package)) effects.failure = installed.gone
    for (const { key, text } of effects.pins ?? []) if (text !== null) pinsOf(who).texts.set(key, text)
    if (effects.failure && event !== 'tool' && (event === 'slash' || effects.failure !== lastFailure)) tell(effects.failure)
    if (event !== 'tool') lastFailure = effects.failure
    for (const line of effects.told ?? []) tell(line)
    if ('status' in effects) showStatus?.(effects.status)
    return effects
  } catch (error) {
    return unanswered(error)
  }
}

const reported = new Map() // by session: its last status

// Tells the daemon whether the session is working, waiting for the owner, or idle. Nothing waits for that.
export function report(who, status) {
  if (reported.get(who.session) === status || (who.isSubagent && status === 'idle')) return
  reported.set(who.session, status)
  void request(system, { event: 'state', ...who, status }).catch(() => {})
}

// For a run with no screen.
export function printLine(line) {
  process.stderr.write(`workface: ${line}\n`)
}

// `doctor` starts the host with this variable, to see that it loads us.
export async function announce(facts) {
  if (process.env.WORKFACE_PROBE) await ask({ tell() {} }, 'loaded', facts)
}

function pinsOf({ session }) {
  if (!pinned.has(session)) pinned.set(session, { texts: new Map(), pins: [] })
  return pinned.get(session)
}

// `messages` describes a request: each has a `time` in seconds, and may be `isReply` or have a `summary`.
// Resolves to our texts, each with the index to insert it at. The last comes first, so that the indexes hold.
export async function splicesFor(who, messages, { isAside = false } = {}) {
  const known = pinsOf(who)
  const at = messages.findLastIndex(({ summary }) => summary !== undefined)
  const { summary, time: summarizedAt } = messages[at] ?? {}
  const isAnswered = at >= 0 && messages.some(({ isReply, time }, index) => isReply && index > at && time > summarizedAt)
  // A time only names a message here. The clock may have stepped back since.
  const indexOf = pin => (pin.followsSummary ? at : messages.findLastIndex(({ time }) => time === pin.after))
  const fetchPins = async lost => {
    const facts = { summary, summarizedAt, isAnswered, isAside, lost, lastAt: messages.at(-1)?.time }
    const { failure, pins } = await ask(who, 'requesting', { ...facts, held: [...known.texts.keys()] })
    if (pins) Object.assign(known, { pins, summarizedAt })
    return failure
  }

  const failure = await fetchPins([])
  if (known.summarizedAt !== summarizedAt) return failure && at >= 0 ? [{ text: failure, index: at + 1 }] : []
  const lost = known.pins.filter(pin => indexOf(pin) < 0).map(({ key }) => key)
  if (lost.length && !failure) await fetchPins(lost)
  for (const key of isAside ? [] : known.texts.keys()) if (!known.pins.some(pin => pin.key === key)) known.texts.delete(key)
  const splices = known.pins.map(pin => ({ text: known.texts.get(pin.key), index: indexOf(pin) + 1 }))
  return splices.filter(({ text, index }) => text && index).sort((one, other) => one.index - other.index).reverse()
}

// An error of ours must never fail the owner's prompt.
export function guarded(handler, tell) {
  return async (...args) => {
    try {
      return await handler(...args)
    } catch (error) {
      Promise.resolve().then(() => tell(unanswered(error).failure, ...args)).catch(() => {})
    }
  }
}
