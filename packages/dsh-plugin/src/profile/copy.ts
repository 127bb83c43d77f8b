import { copyFile, mkdir, readdir, stat, symlink, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { withScratch } from '../rollout/workspace.ts'
import { tolerate } from '../store/files.ts'
import { folderOf, type Profile, patchPathOf } from './profile.ts'

/** Gives `work` the profile in a throw-away home, with `patch` as its patch file and no sessions. */
export function withPatch<T>(
  profile: Profile,
  patch: string,
  work: (copy: Profile) => Promise<T>,
): Promise<T> {
  return withScratch(async (home) => {
    const copy = { ...profile, home }
    await mirror(profile.home, home, (folder) => folder === 'skills')
    await mirror(
      join(profile.home, 'profiles'),
      join(home, 'profiles'),
      (folder) => folder === 'node_modules',
    )
    await mirror(folderOf(profile), folderOf(copy), () => true)
    await writeFile(patchPathOf(copy), patch)
    return work(copy)
  })
}

/** Copies a folder's files, and links to the wanted folders in it. */
async function mirror(from: string, to: string, wanted: (folder: string) => boolean): Promise<void> {
  await mkdir(to, { recursive: true })
  for (const name of await readdir(from)) {
    const entry = await stat(join(from, name)).catch(tolerate('ENOENT'))
    if (entry?.isFile()) await copyFile(join(from, name), join(to, name))
    else if (entry?.isDirectory() && wanted(name)) await symlink(join(from, name), join(to, name), 'junction')
  }
}
