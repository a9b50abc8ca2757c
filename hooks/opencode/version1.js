// Forwards OpenCode 1's events to workfaced, and applies its answers.
import { announce, ask, guarded, printLine, report, splicesFor } from '../extension.js'
import installed from '../installed.js'
import { transcriptOf } from './transcript.js'

const LOOKUP_MS = 2000
const STATUS_AFTER_1 = {
  'permission.asked': 'waiting',
  'question.asked': 'waiting',
  'permission.replied': 'working',
  'question.replied': 'working',
  'question.rejected': 'working',
}

// The host loads this file from each of its config folders that has one, and gives them all the same `input`.
const LOADED = Symbol.for('workface.loaded')

export async function version1(input) {
  if (input[LOADED]) return {}
  input[LOADED] = true
  await announce()
  const { client, directory } = input
  const toast = message => void client.tui.showToast({ body: { title: 'workface', message, variant: 'info' } }).catch(() => {})
  const tell = process.argv[2] === 'run' ? printLine : toast
  const sessions = new Map() // by id: a promise of { who, tokens, limits, isSummarizing, commandWords }
  const created = new Set()
  let settings = {}

  async function meet(id) {
    const late = new Promise(settle => setTimeout(settle, LOOKUP_MS).unref())
    const parent = (await Promise.race([client.session.get({ path: { id } }).catch(() => {}), late]))?.data?.parentID
    if (parent) return { who: { ...(await of(parent)).who, isSubagent: true } }
    const who = { session: id, cwd: directory, transcript: transcriptOf(id), tell }
    await ask(who, 'begin', { source: created.delete(id) ? 'startup' : 'resume' })
    report(who, 'idle')
    return { who }
  }

  function of(id) {
    if (!sessions.has(id)) sessions.set(id, meet(id))
    return sessions.get(id)
  }

  async function turn(id, facts) {
    const { who, tokens, limits } = await of(id)
    return (await ask(who, 'turn', { tokens, limits, ...facts })).text
  }

  // The host has no list of a session's tools. The last setting to name one decides.
  function toolsOf(message) {
    const layers = [settings, settings.agent?.[message.agent] ?? {}, message]
    const says = name => layer => layer.tools?.[name] ?? (layer.permission?.[name] && layer.permission[name] !== 'deny')
    const rulings = name => layers.flatMap(layer => says(name)(layer) ?? says('*')(layer) ?? [])
    return [installed.tool.name, 'bash'].filter(name => rulings(name).at(-1) ?? true)
  }

  const hooks = {
    async config(config) {
      settings = config
      // The host runs parts of the filled-in template in a shell, and appends the words to one with no placeholder.
      config.command = { workface: { description: installed.description, template: 'workface $999999' }, ...config.command }
    },

    async event({ event: { type, properties } }) {
      if (type === 'session.created') created.add(properties.info.id)
      const status = type === 'session.status' ? (properties.status.type === 'idle' ? 'idle' : 'working') : STATUS_AFTER_1[type]
      if (status) report((await of(properties.sessionID)).who, status)
      const { role, summary, tokens, sessionID } = (type === 'message.updated' && properties.info) || {}
      if (role === 'assistant' && tokens?.total) (await of(sessionID)).tokens = summary ? undefined : tokens.total
    },

    async 'chat.params'({ sessionID, agent, model }) {
      const session = await of(sessionID)
      if (agent === 'compaction') session.isSummarizing = false // its messages, if it had any, have been seen
      else if (agent !== 'title') session.limits = { ...model.limit, reserved: settings.compaction?.reserved }
    },

    async 'chat.message'({ sessionID }, { message, parts }) {
      const session = await of(sessionID)
      session.isSummarizing = false
      session.who.tools = toolsOf(message)
      const { commandWords: typed } = session
      session.commandWords = undefined
      const time = message.time.created
      for (const { text } of typed === undefined ? [] : parts) if (text) await ask(session.who, 'expanded', { text, time, typed })
      const text = await turn(sessionID, { isPrompt: true, position: message.id, time })
      const id = `${parts.at(-1)?.id ?? 'prt_'}w`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: 'text', text, synthetic: true })
    },

    async 'tool.execute.after'({ sessionID, tool, args }, result) {
      if (typeof result?.output !== 'string') return
      const text = await turn(sessionID, { tool, file: args?.filePath })
      if (text) result.output += `\n\n${text}`
    },

    async 'shell.env'({ sessionID }, { env }) {
      if (sessionID) env[installed.sessionVariable] = sessionID
    },

    async 'experimental.session.compacting'({ sessionID }, { context }) {
      const session = await of(sessionID)
      session.isSummarizing = true
      const { instructions } = session.who.isSubagent ? {} : await ask(session.who, 'compacting')
      if (instructions) context.push(instructions)
    },

    async 'experimental.chat.messages.transform'(_, { messages }) {
      const prompt = messages.find(({ info }) => info.role === 'user')?.info
      const session = prompt && (await of(prompt.sessionID))
      if (!session || session.who.isSubagent) return
      if (session.isSummarizing) return void (session.isSummarizing = false)
      const described = messages.map(({ info, parts }) => ({
        time: info.time.created / 1000,
        isReply: info.role === 'assistant' && parts.length > 0,
        summary: info.summary === true && info.finish && !info.error ? parts.map(part => part.text ?? '').join('') : undefined,
      }))
      for (const [number, { text, index }] of (await splicesFor(session.who, described)).entries()) {
        messages.splice(index, 0, { info: { ...prompt, id: `${prompt.id}w${number}` }, parts: [{ type: 'text', text, synthetic: true }] })
      }
    },
  }

  return {
    ...Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guarded(hook, tell)])),

    async 'command.execute.before'({ command, sessionID, arguments: words }, { parts }) {
      const session = await of(sessionID)
      if (command !== 'workface') return void (session.commandWords = words)
      const { pins, told, text, task, request: wish } = await ask(session.who, 'slash', { arguments: words })
      // The host's one way to end a command without a request to the model.
      if (!pins?.length && !task) throw new Error(told?.[0] ?? 'workface')
      const ours = { type: 'text', text: [text || told[0], wish].filter(Boolean).join('\n'), synthetic: true }
      parts.splice(0, parts.length, ours, ...(task ? [{ type: 'text', text: task }] : []))
    },

    tool: {
      [installed.tool.name]: {
        description: `${installed.tool.description}\n${installed.fillers}`,
        args: installed.tool.inputSchema.properties,
        async execute(given, { sessionID }) {
          const { text, failure } = await ask((await of(sessionID)).who, 'tool', { arguments: given })
          return text ?? failure
        },
      },
    },
  }
}
