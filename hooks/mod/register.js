// Forwards Claude Code's events to workfaced and applies its answers. Every rule and threshold lives there.
import { ask } from './daemon.js'
import { checkSummary, compact, compactAfterFailure, dropSuperseded, endSession, startSession } from './delivery.js'
import { closePanel, drawPanel, redrawOnFocus } from './panel.js'
import { callTool, endTurn, runCommand, startTurn, submitPrompt } from './turns.js'

let fold
let hasScreen = false

async function greet($, e, next) {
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
}

// A hand-over would otherwise be drawn as if the owner had typed it.
function foldHandover($, e, next) {
  if (!fold || e.props.isExpanded || !e.props.text.startsWith(fold.prefix)) return next(e)
  return h($.ui.resolve(e).Text, { dimColor: true, wrap: 'truncate' }, fold.text)
}

export const register = on => {
  on('session.start', greet)
  on('session.end', endSession)
  on('classic.SessionStart', startSession)
  on('session.compact', compact).catch(compactAfterFailure)
  on('classic.PostCompact', checkSummary)
  on('prompt.attachment', { type: 'hook_additional_context' }, dropSuperseded)
  on('ui.render', { component: 'UserMessage' }, foldHandover)

  on('turn.start', startTurn)
  on('turn.complete', endTurn)
  on('command.run', { command: 'workface' }, ($, e) => runCommand($, e, hasScreen))
  on('prompt.submit', submitPrompt)
  on('tool.call', callTool)

  on('ui.render', { component: 'Pane', requestId: 'workface' }, drawPanel)
  on('ui.focus', { requestId: 'workface' }, redrawOnFocus)
  on('ui.close', { id: 'workface' }, closePanel)
}
