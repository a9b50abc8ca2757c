// Forwards pi's events to workfaced, and applies its answers.
import { announce, ask, guarded, printLine, report, splicesFor } from '../extension.js'
import installed from '../installed.js'
import { isCompactedByAnother } from './neighbours.js'

const BEGINNINGS = { new: 'clear', fork: 'branch' }
const MOST_QUEUED = 20
const DEFAULT_RETRY = { enabled: true, maxRetries: 3, baseDelayMs: 2000 } // as pi's own

async function withOurs(who, messages, how) {
  const described = messages.map(({ role, timestamp, summary }) => ({
    time: timestamp / 1000,
    isReply: role === 'assistant',
    summary: role === 'compactionSummary' ? summary : undefined,
  }))
  const spliced = [...messages]
  for (const { text, index } of await splicesFor(who, described, how)) {
    spliced.splice(index, 0, { role: 'user', content: text, timestamp: messages[index - 1].timestamp })
  }
  return spliced
}

async function writeBrief(ctx, { messages, options }, { prompt, timeoutMs }, cancelled) {
  try {
    const signal = AbortSignal.any([cancelled, AbortSignal.timeout(timeoutMs)])
    const asked = { messages: [...messages, { role: 'user', content: prompt, timestamp: Date.now() }] }
    const reply = await ctx.modelRegistry.streamSimple(ctx.model, asked, { ...options, signal }).result()
    if (['error', 'aborted'].includes(reply.stopReason)) return { failure: reply.errorMessage || reply.stopReason }
    return { text: reply.content.map(block => block.text ?? '').join('') }
  } catch (error) {
    return { failure: String(error) }
  }
}

export default async function (pi) {
  await announce()
  let onSettled
  let ourSummary
  let hasBeenOverridden = false // whether another extension has supplied a summary in place of ours

  const who = ctx => ({
    session: ctx.sessionManager.getSessionId(),
    transcript: ctx.sessionManager.getSessionFile(),
    cwd: ctx.cwd,
    tools: pi.getActiveTools(),
    tell: ctx.hasUI ? line => ctx.ui.notify(`workface: ${line}`, 'info') : printLine,
    showStatus: status => ctx.ui.setStatus('workface', status || undefined),
  })
  const on = (event, handler) => pi.on(event, guarded(handler, (line, _, ctx) => who(ctx).tell(line)))

  function turn(ctx, facts) {
    const usage = ctx.getContextUsage()
    const { reserveTokens, modelOverrides } = pi.getSettings().compaction ?? {}
    const reserved = modelOverrides?.[`${ctx.model?.provider}/${ctx.model?.id}`]?.reserveTokens ?? reserveTokens
    const limits = { window: usage?.contextWindow, reserved }
    return ask(who(ctx), 'turn', { tokens: usage?.tokens, limits, ...facts })
  }

  on('session_start', async (e, ctx) => {
    const isResumed = ctx.sessionManager.getBranch().some(entry => entry.message?.role === 'user')
    const source = BEGINNINGS[e.reason] ?? (isResumed ? 'resume' : 'startup')
    // `pi --fork` gives no reason. Only the new file's header names a parent.
    const forkedFrom = e.reason === 'startup' && ctx.sessionManager.getHeader()?.parentSession
    const origin = forkedFrom ? { source: 'branch', previous: forkedFrom } : { source, previous: e.previousSessionFile }
    await ask(who(ctx), 'begin', { ...origin, hasScreen: ctx.mode === 'tui' })
    report(who(ctx), 'idle')
  })

  on('agent_start', (_, ctx) => report(who(ctx), 'working'))
  on('agent_settled', (_, ctx) => {
    report(who(ctx), 'idle')
    onSettled?.()
  })
  on('ui_prompt_start', (_, ctx) => report(who(ctx), 'waiting'))
  on('ui_prompt_end', (_, ctx) => report(who(ctx), ctx.isIdle() ? 'idle' : 'working'))

  on('session_shutdown', async (e, ctx) => void (e.reason === 'reload' || (await ask(who(ctx), 'end'))))

  on('before_agent_start', async (_, ctx) => {
    const { text } = await turn(ctx, { isPrompt: true })
    return text ? { message: { customType: 'workface', content: text, display: false } } : undefined
  })

  // pi stores a template's text, and an extension's message, just as it stores what was typed.
  let inputs = []
  on('input', ({ text, source }) => void (source === 'extension' || (inputs = [...inputs.slice(-MOST_QUEUED), text])))

  on('message_start', async ({ message: { role, content, timestamp } }, ctx) => {
    if (role !== 'user') return
    const text = typeof content === 'string' ? content : content.flatMap(block => block.text ?? []).join('\n')
    const typedAt = inputs.indexOf(text)
    const at = typedAt >= 0 ? typedAt : inputs.findLastIndex(input => input.startsWith('/') || text.includes(input))
    const [input = ''] = at >= 0 ? inputs.splice(at, 1) : []
    if (typedAt < 0) await ask(who(ctx), 'expanded', { text, time: timestamp, typed: input.replace(/^\/\S*/, '') })
  })

  // pi writes nothing at `/tree`, so until the next message its file would end on the branch that was left.
  on('session_tree', () => void pi.appendEntry('workface-branch'))

  on('tool_result', async (e, ctx) => {
    const { text } = await turn(ctx, { tool: e.toolName, file: e.isError ? undefined : e.input?.path })
    return text ? { content: [...e.content, { type: 'text', text }] } : undefined
  })

  // A `context` handler would make pi fold its later system messages into the first, which changes every request.
  on('context_with_system', async ({ messages }, ctx) => ({ messages: await withOurs(who(ctx), messages) }))

  // The brief's request begins as the session's last one did, so the prompt cache serves it.
  async function fromTheCache(ctx, convertToLlm) {
    const messages = await withOurs(who(ctx), ctx.sessionManager.buildSessionContext().messages, { isAside: true })
    const level = pi.getThinkingLevel()
    const options = { sessionId: ctx.sessionManager.getSessionId(), reasoning: level === 'off' ? undefined : level }
    return { messages: convertToLlm(messages), options }
  }

  // pi takes instructions only through its own compact(). If that fails here, it compacts as it would without us.
  on('session_before_compact', async ({ preparation, customInstructions, reason, signal }, ctx) => {
    const { compact, convertToLlm, serializeConversation } = await import('@earendil-works/pi-coding-agent')
    const said = serializeConversation(convertToLlm([...preparation.messagesToSummarize, ...preparation.turnPrefixMessages]))
    const conversation = [preparation.previousSummary, said].filter(Boolean).join('\n\n')
    const facts = { instructions: customInstructions, characters: conversation.length }
    let plan = await ask(who(ctx), 'compacting', facts)
    // A conversation that has overflowed cannot be sent as it is. Its text is shorter, and nothing will read its cache.
    const asText = { messages: [{ role: 'user', content: conversation, timestamp: Date.now() }], options: { cacheRetention: 'none' } }
    const writing = plan.fork && writeBrief(ctx, reason === 'overflow' ? asText : await fromTheCache(ctx, convertToLlm), plan.fork, signal)
    if (writing && !plan.instructions) plan = await ask(who(ctx), 'compacting', { ...facts, brief: await writing })
    try {
      // The last handler to return a summary wins, and the owner's own extension must.
      if (!plan.instructions || hasBeenOverridden || (await isCompactedByAnother(ctx.cwd, pi.getSettings()))) return undefined
      const auth = await ctx.modelRegistry.getApiKeyAndHeaders(ctx.model)
      if (!auth.ok) return undefined
      const stream = (...args) => ctx.modelRegistry.streamSimple(...args)
      const retry = { ...DEFAULT_RETRY, ...pi.getSettings().retry }
      const how = [plan.instructions, signal, pi.getThinkingLevel(), stream, auth.env, retry]
      const compaction = await compact(preparation, ctx.model, auth.apiKey, auth.headers, ...how)
      ourSummary = compaction.summary
      return { compaction }
    } catch (error) {
      if (!signal.aborted) await ask(who(ctx), 'unsummarized', { reason: String(error?.message ?? error) })
      return undefined
    } finally {
      await ask(who(ctx), 'briefed', { brief: (await writing) ?? undefined })
    }
  })

  on('session_compact', ({ compactionEntry, fromExtension }) => {
    hasBeenOverridden = Boolean(fromExtension) && compactionEntry.summary !== ourSummary
  })

  pi.registerCommand('workface', {
    description: installed.description,
    async handler(words, ctx) {
      const { text, task } = await ask(who(ctx), 'slash', { arguments: words, isTyped: ctx.mode === 'tui' })
      if (!task) return
      if (text) pi.sendMessage({ customType: 'workface', content: text, display: false }, { deliverAs: 'nextTurn' })
      inputs.push(task) // the owner did type it
      const settled = new Promise(settle => (onSettled = settle))
      pi.sendUserMessage(task, { deliverAs: 'followUp' })
      // With no screen, pi exits as soon as the command has returned.
      if (!ctx.hasUI) await settled
    },
  })

  pi.registerTool({
    name: installed.tool.name,
    label: installed.tool.name,
    description: installed.tool.description,
    parameters: installed.tool.inputSchema,
    async execute(_id, given, _signal, _onUpdate, ctx) {
      const { text, failure } = await ask(who(ctx), 'tool', { arguments: given })
      return { content: [{ type: 'text', text: text ?? failure }], details: undefined, isError: !text }
    },
  })
}
