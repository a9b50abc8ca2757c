import { homedir } from 'node:os'
import { resolve } from 'node:path'

// Names a session's conversation: the host's database, and the session's id in it.
export function transcriptOf(id) {
  const data = resolve(process.env.XDG_DATA_HOME || `${homedir()}/.local/share`, 'opencode')
  return `${resolve(data, process.env.OPENCODE_DB || 'opencode.db')}#${id}`
}
