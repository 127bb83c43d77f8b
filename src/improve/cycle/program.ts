/** Commands that succeed without doing the work, so that their success is no sign of recovery. */
const INCIDENTAL = new Set(['cd', 'echo', 'printf', 'export', 'set', 'true', ':', 'exit'])
const WRAPPER = /^(\w+=.*|-.*|\d+[smh]?|env|time|timeout|nice|sudo|exec|command)$/

/** The program that a command line's exit status speaks for: the last one in its closing `&&` chain. */
export function programOf(command: string): string {
  const bare = command.replace(/'[^']*'|"(?:[^"\\]|\\.)*"|\\\n/gs, '').replace(/[(){}]/g, ' ')
  // A command that is sent to the background gives no status at all.
  const waited = bare.replace(/(?<![&>|])&(?![&>])/g, '; true;')
  const chain = waited.split(/[;|\n]/).findLast((part) => part.trim()) ?? ''
  const programs = chain.split('&&').map((part) => {
    const word = part.split(/\s+/).find((each) => each && !WRAPPER.test(each)) ?? ''
    return word.slice(word.lastIndexOf('/') + 1)
  })
  return programs.findLast((program) => !INCIDENTAL.has(program)) ?? programs[0] ?? ''
}
