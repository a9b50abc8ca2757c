// Forwards OpenCode 2's events to workfaced, and applies its answers.
import { announce, ask, guarded, report, splicesFor } from '../extension.js'
import installed from '../installed.js'
import { transcriptOf } from './transcript.js'

// The host shows the owner a line only as the description of a message. This is such a message's text.
const SHOWN = '[workface showed the owner a line]'
const CANCEL_MS = 2000
const STATUS_AFTER_2 = {
  'session.execution.started': 'working',
  'session.execution.succeeded': 'idle',
  'session.execution.failed': 'idle',
  'session.execution.interrupted': 'idle',
  'permission.asked': 'waiting',
  'permission.replied': 'working',
  'form.created': 'waiting',
  'form.replied': 'working',
  'form.cancelled': 'working',
}

const userMessage = text => ({ role: 'user', content: [{ type: 'text', text }] })

function dropShown(messages) {
  const isShown = ({ content }) => (content.map?.(part => part.text).join('') ?? content) === SHOWN
  messages.splice(0, Infinity, ...messages.filter(message => !isShown(message)))
}

// After `/compact`, the host would have the model answer a line that was only for the owner.
function isForShownAlone(stored) {
  const [summary, ...later] = stored
  return summary?.type === 'compaction' && summary.reason === 'manual' && later.length > 0 && later.every(({ text }) => text === SHOWN)
}

// Makes the host's messages those of our requests: without the owner's lines, and with our texts.
async function addOurs(session, stored, messages, how) {
  dropShown(messages)
  for (const [id, text] of session.openings ?? []) {
    const at = messages.findIndex(message => message.id === id)
    if (at >= 0) messages.splice(at + 1, 0, userMessage(text))
  }
  if (session.who.isSubagent) return
  const storedById = new Map(stored.map(message => [message.id, message]))
  // A tool's result has no id, and belongs with the message before it.
  let time = 0
  const described = messages.map(({ id, role }) => {
    const { type, summary, time: its } = storedById.get(id) ?? {}
    time = its ? its.created / 1000 : time
    return { time, isReply: role === 'assistant', summary: type === 'compaction' && id === stored[0].id ? summary : undefined }
  })
  for (const { text, index } of await splicesFor(session.who, described, how)) messages.splice(index, 0, userMessage(text))
}

// What the daemon needs to tell whether the host will cut the conversation short for its summarizer.
function measure(session, stored, limits) {
  const said = stored.filter(({ type }) => type !== 'compaction')
  const at = said.findLastIndex(({ tokens }) => tokens)
  return {
    // The last request has left no reply.
    hasOverflowed: said.at(-1)?.id === session.lastAskedAfter,
    limits,
    tokens: at < 0 ? 0 : sumOf(said[at].tokens),
    uncountedCharacters: JSON.stringify(said.slice(Math.max(at, 0))).length,
  }
}

const sumOf = ({ input, output, reasoning, cache }) => input + output + reasoning + cache.read + cache.write

export async function version2(ctx) {
  await announce({ version: 2 })
  const sessions = new Map() // by id: a promise of { who, tokens, limits, isBusy, untold, openings }
  const stop = new AbortController()

  async function meet(id) {
    const info = await ctx.session.get({ sessionID: id })
    if (info.parentID) return { who: { ...(await of(info.parentID)).who, isSubagent: true }, untold: [], openings: new Map() }
    const session = { untold: [] }
    const tell = line => void session.untold.push(line)
    session.who = { session: id, version: 2, cwd: ctx.location.directory, transcript: transcriptOf(id), tell }
    const isNew = !(await ctx.session.context({ sessionID: id })).length
    const source = info.fork ? 'branch' : isNew ? 'startup' : 'resume'
    await ask(session.who, 'begin', { source, previous: info.fork?.sessionID })
    report(session.who, 'idle')
    return session
  }

  function of(id) {
    if (!sessions.has(id)) sessions.set(id, meet(id).catch(error => (sessions.delete(id), Promise.reject(error))))
    return sessions.get(id)
  }

  // Only between turns: a message that arrives in one would cost the model another step.
  async function showUntold(id) {
    const session = await sessions.get(id)
    if (!session?.untold.length || session.isBusy) return
    const description = `workface: ${session.untold.splice(0).join('\n')}`
    await ctx.session.synthetic({ sessionID: id, text: SHOWN, description, resume: false })
  }

  async function turn(id, facts) {
    const { who, tokens, limits } = await of(id)
    return (await ask(who, 'turn', { tokens, limits, ...facts })).text
  }

  async function limitsOf({ id, providerID }) {
    const { data } = await ctx.model.list()
    return data.find(model => model.id === id && model.providerID === providerID)?.limit
  }

  async function writeBrief(sessionID, { prompt, timeoutMs }) {
    const late = new Promise(settle => setTimeout(settle, timeoutMs, { failure: 'it timed out' }).unref())
    const written = ctx.session.generate({ sessionID, prompt }).then(({ text }) => ({ text }))
    return Promise.race([written.catch(error => ({ failure: String(error?.message ?? error) })), late])
  }

  async function cancelStep(sessionID) {
    await Promise.race([ctx.session.interrupt({ sessionID }), new Promise(settle => setTimeout(settle, CANCEL_MS).unref())])
  }

  const sessionHooks = {
    async prompt({ sessionID, messageID, prompt }) {
      const session = await of(sessionID)
      await ask(session.who, 'submitted', { text: prompt.text })
      // A text that was stored now would be deleted along with the messages that `/undo` has taken back.
      const text = await turn(sessionID, { isPrompt: true, position: messageID, time: Date.now(), mustPin: true })
      if (text) session.openings.set(messageID, text) // a subagent's, which has no pins
    },

    async context({ sessionID, model, tools, messages }) {
      const session = await of(sessionID)
      const stored = await ctx.session.context({ sessionID })
      if (isForShownAlone(stored)) return cancelStep(sessionID)
      if (!session.who.isSubagent) {
        session.isBusy = true
        session.lastAskedAfter = stored.at(-1)?.id
        session.who.tools = Object.keys(tools)
        session.limits = await limitsOf(model)
      }
      await addOurs(session, stored, messages, { isAside: false })
    },

    // This request and the summary's must begin as the last one did, or each pays for the whole conversation.
    async generate({ sessionID, messages }) {
      await addOurs(await of(sessionID), await ctx.session.context({ sessionID }), messages, { isAside: true })
    },

    async compaction({ sessionID, model, system, messages }) {
      const session = await of(sessionID)
      const stored = await ctx.session.context({ sessionID })
      await addOurs(session, stored, messages, { isAside: true })
      if (session.who.isSubagent) return
      session.isBusy = true
      session.tokens = undefined
      const facts = { characters: JSON.stringify(messages).length, isBriefFirst: true, ...measure(session, stored, await limitsOf(model)) }
      let plan = await ask(session.who, 'compacting', facts)
      if (plan.fork) plan = await ask(session.who, 'compacting', { ...facts, brief: await writeBrief(sessionID, plan.fork) })
      if (!plan.instructions) return
      // A message of ours would be cut off with the end of the conversation. In `system` it costs the prompt cache.
      if (plan.isCutShort) system.push({ type: 'text', text: plan.instructions })
      else messages.push(userMessage(plan.instructions))
    },
  }

  async function afterTool({ sessionID, tool, input, status, result }) {
    if (status !== 'completed' || !result) return
    const text = await turn(sessionID, { tool, file: input?.path ?? input?.filePath })
    const parts = typeof result.content === 'string' ? [{ type: 'text', text: result.content }] : result.content
    if (text) result.content = [...(parts ?? []), { type: 'text', text }]
  }

  async function runCommand({ sessionID, prompt }) {
    const { text, task } = await ask((await of(sessionID)).who, 'slash', { arguments: prompt.text })
    await showUntold(sessionID)
    if (task && text) await ctx.session.synthetic({ sessionID, text, resume: false })
    if (task) await ctx.session.prompt({ sessionID, text: task })
  }

  async function runTool(given, { sessionID }) {
    const { text, failure } = await ask((await of(sessionID)).who, 'tool', { arguments: given })
    return { content: text ?? failure }
  }

  // Every folder's instance of the plugin gets the events of all, so only the sessions that we have met count.
  async function onEvent({ type, data }) {
    const session = await sessions.get(data?.sessionID ?? data?.form?.sessionID)
    if (!session) return
    if (STATUS_AFTER_2[type]) report(session.who, STATUS_AFTER_2[type])
    if (type === 'session.step.ended' && data.tokens) session.tokens = sumOf(data.tokens)
    if (STATUS_AFTER_2[type] === 'idle') {
      session.isBusy = false
      await showUntold(data.sessionID)
    }
  }

  async function listen() {
    for await (const event of ctx.event.subscribe({ signal: stop.signal })) await onEvent(event).catch(() => {})
  }

  const safely = handler => guarded(handler, async (line, { sessionID }) => (await sessions.get(sessionID))?.untold.push(line))
  for (const [name, hook] of Object.entries(sessionHooks)) await ctx.session.hook(name, safely(hook))
  await ctx.tool.hook('execute.after', safely(afterTool))
  const { name, description, inputSchema: input } = installed.tool
  await ctx.tool.transform(tools => tools.add({ name, description, input, execute: runTool, options: { codemode: false } }))
  await ctx.command.transform(commands => commands.add({ name, description: installed.description, execute: safely(runCommand) }))
  void listen().catch(() => {})
  return () => stop.abort()
}
