// What the adapters for hosts with Node's modules share: the bridge's process, and the hand-over that they splice in.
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

const handovers = new Map() // by session: { text, madeAt, followsSummary, after }
let lastFailure

// Never throws: with no answer, the result has `failure`. `who.tell` shows the owner a line.
export async function ask({ tell, showStatus, ...who }, event, facts = {}) {
  try {
    const effects = await request(system, { event, ...who, ...facts })
    if (effects.failure && !isOnDisk(installed.package)) effects.failure = installed.gone
    if (effects.fixed) handovers.set(who.session, effects.fixed)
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

// `times` are those of the request's messages, in seconds, and `at` is the summary's index, or -1.
// Resolves to the hand-over and the index that it is to have, if there is one.
export async function spliceFor(who, times, at, facts) {
  const held = handovers.get(who.session)?.madeAt
  const { failure, followsSummary, after } = await ask(who, 'splice', { lastAt: times.at(-1), held, ...facts })
  const handover = handovers.get(who.session)
  if (failure && at >= 0 && !handover) return { text: failure, index: at + 1 }
  if (!handover?.text) return undefined
  if (!failure) Object.assign(handover, { followsSummary, after })
  // A time only names a message here. The clock may have stepped back since.
  const last = handover.followsSummary ? at : times.lastIndexOf(handover.after ?? times.at(-1))
  return { text: handover.text, index: Math.max(last, at) + 1 }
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
