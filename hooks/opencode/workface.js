// One plugin for both major versions, so that it survives an upgrade of the host.
import { version1 } from './version1.js'
import { version2 } from './version2.js'

// Version 1 calls `setup` as well, but gives it no sessions.
export default { id: 'workface', server: version1, setup: ctx => (ctx.session ? version2(ctx) : undefined) }
