// Forwards Claude Code's events to workfaced and applies its answers. Every rule and threshold lives there.
import { ask, session } from './daemon.js'
import { checkSummary, compact, compactAfterFailure, dropSuperseded, endSession, quietBackup, startSession } from './delivery.js'
import installed from './installed.js'
import { onState } from './pacing.js'
import { closePanel, drawPanel, redrawOnFocus } from './panel.js'
import { callOurs, callTool, endTurn, runCommand, startTurn, storeCommand, submitPrompt } from './turns.js'

let hasHeardSettings = false

/** @type {Hook<'session.start'>} */
async function greet($, e, next) {
  session.hasScreen = e.isInteractive
  await $.command.register(installed.command)
  const registering = $.tool.register(installed.tool).then(({ tool }) => void (session.tool = tool))
  const refusal = await registering.catch(String)
  // The guard takes this event past users' mods, as it does compactions.
  await $.settings.read({ source: 'policy' }).catch(() => {})
  session.isGuarded = !hasHeardSettings
  const facts = { isInteractive: e.isInteractive, isGuarded: session.isGuarded, toolRefusal: refusal }
  // With the package gone, the backup hook says so.
  const report = failure => $.fs.stat(installed.package).then(() => $.ui.log(failure), () => {})
  const hello = ask($, 'hello', facts).then(({ failure }) => failure && report(failure))
  await Promise.race([hello, $.clock.sleep(1000)]).catch(() => {})
  return next(e)
}

function hearSettings($, e, next) {
  hasHeardSettings = true
  return next(e)
}

// A hand-over would otherwise be drawn as if the owner had typed it.
function foldHandover($, e, next) {
  const { fold } = installed
  if (e.props.isExpanded || !e.props.text.startsWith(fold.prefix)) return next(e)
  return h($.ui.resolve(e).Text, { dimColor: true, wrap: 'truncate' }, fold.text)
}

function foldCall($, e, next) {
  const { tool, input, isExpanded, isErrored } = e.props
  if (tool !== session.tool || isExpanded || isErrored) return next(e)
  const { Box, Text } = $.ui.resolve(e)
  if (e.component === 'ToolResult') return h(Box, {})
  const words = Object.values(input ?? {}).join(' ').slice(0, 300).replace(/[\s\p{C}]+/gu, ' ')
  return h(Text, { dimColor: true, wrap: 'truncate' }, `◆ workface ${words}`)
}

/** @type {import('claude-code').Register} */
export const register = on => {
  on('session.start', greet)
  on('settings.read', { source: 'policy' }, hearSettings)
  on('session.end', endSession)
  on('classic.SessionStart', startSession)
  on('session.compact', compact).catch(compactAfterFailure)
  on('classic.PreCompact', quietBackup)
  on('classic.PostCompact', checkSummary)
  on('prompt.attachment', { type: 'hook_additional_context' }, dropSuperseded)
  on('ui.render', { component: 'UserMessage' }, foldHandover)
  on('ui.render', { component: 'ToolUse' }, foldCall)
  on('ui.render', { component: 'ToolResult' }, foldCall)

  on('session.state', onState)
  on('turn.start', startTurn)
  on('turn.complete', endTurn)
  on('command.run', { command: 'workface' }, runCommand)
  on('session.append', { door: 'command' }, storeCommand)
  on('prompt.submit', submitPrompt)
  on('tool.call', callTool)
  on('tool.run', { tool: 'mcp__workface__workface' }, callOurs)

  on('ui.render', { component: 'Pane', requestId: 'workface' }, drawPanel)
  on('ui.focus', { requestId: 'workface' }, redrawOnFocus)
  on('ui.close', { id: 'workface' }, closePanel)
}
