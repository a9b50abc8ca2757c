// `workface install` writes installed.js.
declare const installed: {
  bridge: string[]
  command: Parameters<import('claude-code').EngineInterface['command']['register']>[0]
  tool: Parameters<import('claude-code').EngineInterface['tool']['register']>[0]
  package: string
  fold: { prefix: string; text: string }
}
export default installed

declare global {
  type Hook<E extends import('claude-code').EventName> = import('claude-code').Hook<E>
  type MatchedHook<E extends import('claude-code').EventName, M> = import('claude-code').MatchedHook<E, M>
}
