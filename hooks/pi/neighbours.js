// pi does not tell an extension what the others do, so we look at those that may run before us.
import { readFile, readdir } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import installed from '../installed.js'

const SOURCE_FILE = /\.[cm]?[jt]s$/
const DEEPEST = 3

// Resolves to whether another extension's source shows that it supplies summaries.
export async function isCompactedByAnother(cwd, settings) {
  const ownFolder = dirname(installed.path)
  const flagged = process.argv.filter((_, index) => ['-e', '--extension'].includes(process.argv[index - 1]))
  const named = [...flagged, ...(settings.extensions ?? []), ...(settings.packages ?? [])].filter(path => typeof path === 'string')
  const bases = [cwd, resolve(cwd, '.pi'), dirname(ownFolder)]
  const paths = named.flatMap(path => bases.map(base => resolve(base, path.replace(/^~/, homedir()))))
  const ofProject = ['extensions', 'git', 'npm/node_modules'].map(folder => resolve(cwd, '.pi', folder))
  for (const path of new Set([ownFolder, ...ofProject, ...paths])) if (await suppliesSummaries(path, 0)) return true
  return false
}

async function suppliesSummaries(path, depth) {
  if (SOURCE_FILE.test(path)) {
    const source = await readFile(path, 'utf8').catch(() => '')
    const isOurs = source.startsWith(installed.header)
    return !isOurs && !path.endsWith('.d.ts') && source.includes('session_before_compact') && /\bcompaction\s*[:,}]/.test(source)
  }
  const names = depth < DEEPEST ? await readdir(path).catch(() => []) : []
  for (const name of names.filter(name => !/^(\.|node_modules$|@earendil-works$)/.test(name))) {
    if (await suppliesSummaries(resolve(path, name), depth + 1)) return true
  }
  return false
}
