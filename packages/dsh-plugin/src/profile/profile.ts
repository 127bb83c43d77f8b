import { readFile, realpath, stat } from 'node:fs/promises'
import { basename, join, resolve } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import type { Globals } from '../program.ts'
import { tolerate, writeText } from '../store/files.ts'

export interface Profile extends Pick<Globals, 'home' | 'cli'> {
  name: string
}

const PATCH_FILE = 'cordis.patch.yml'

/** What dsh takes a missing patch file to say. */
export const EMPTY_PATCH = '[]\n'

export async function openProfile({ home, cli }: Globals, name: string): Promise<Profile> {
  if (!/^[\w-][\w.-]*$/.test(name)) {
    throw new PawlError('invalid-profile', 'A profile name holds only letters, digits, and . _ -')
  }
  if (name.toLowerCase() === 'desktop') {
    throw new PawlError('desktop-profile-refused', 'The desktop app manages its own profile.')
  }
  const profile = { home, name, cli: basename(cli) === cli && !cli.endsWith('.js') ? cli : resolve(cli) }
  if (await stat(folderOf(profile)).catch(tolerate('ENOENT'))) return profile
  throw new PawlError('profile-missing', `There is no profile at ${folderOf(profile)}.`)
}

export function folderOf({ home, name }: Profile): string {
  return join(home, 'profiles', name)
}

export function patchPathOf(profile: Profile): string {
  return join(folderOf(profile), PATCH_FILE)
}

/** Refuses bytes that would not survive being written back. */
export async function readPatch(profile: Profile): Promise<string | undefined> {
  const bytes = await readFile(patchPathOf(profile)).catch(tolerate('ENOENT'))
  if (!bytes || Buffer.from(bytes.toString()).equals(bytes)) return bytes?.toString()
  throw new PawlError('patch-invalid', `${patchPathOf(profile)} is not UTF-8 text.`)
}

/** Keeps the file's permissions, and writes through a link rather than replace it. */
export async function writePatch(profile: Profile, text: string): Promise<void> {
  const existing = await realpath(patchPathOf(profile)).catch(tolerate('ENOENT'))
  await writeText(existing ?? patchPathOf(profile), text, {
    mode: existing ? (await stat(existing)).mode : 0o644,
  })
}
