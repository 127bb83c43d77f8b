#!/usr/bin/env node
import { createProgram, printing, runProgram } from '../program.ts'
import { apply } from './apply.ts'
import { preflight, verify } from './check.ts'
import { plan } from './plan.ts'
import { rollback } from './rollback.ts'
import { status } from './status.ts'

const program = createProgram(
  'harness2-apply',
  'Put certified edits in a dsh profile, and take them out again',
)
const onRevision = (name: string, description: string) =>
  program.command(name).description(description).requiredOption('--rev <id>', 'the revision')
const ledger = [
  '--ledger <file>',
  "the ledger (default: harness2-ledger.jsonl in the home's harness2 folder, or here)",
] as const
const smoke = [
  '--smoke-cmd <command>',
  'a shell command that must succeed, given DSH_HOME and HARNESS2_PROFILE',
] as const

program
  .command('plan')
  .description('Make a revision from the edits last applied in a run, or from one proposed edit')
  .requiredOption('--profile <name>', 'the profile to change')
  .option(...ledger)
  .option('--cycle <id>', 'look only at this cycle')
  .option('--candidate <id>', 'plan this edit, admitted or not')
  .option('--allow-body-metadata-mismatch', 'plan, to look at only, a text that is stored as another edit')
  .action(printing(plan))

onRevision('preflight', 'Try the revision on a copy of the profile')
  .option(...smoke)
  .action(printing(preflight))

onRevision('apply', 'Write the revision to the profile')
  .option('--token <planToken>', 'the token that plan printed')
  .option('--yes', 'confirm the change')
  .option('--evaluation <file>', "harness2-eval's report")
  .option('--prereg <file>', 'require the report to follow this pre-registration')
  .option('--tasks <file>', 'require the report to be about these tasks')
  .option('--allow-unevaluated', 'apply with no report; needs HARNESS2_ALLOW_UNEVALUATED=1')
  .action(printing(apply))

onRevision('verify', 'Check that the revision is in effect')
  .option(...smoke)
  .action(printing(verify))

onRevision('rollback', 'Restore the patch file from before the revision')
  .option('--force', 'even if the file has changed since')
  .action(printing(rollback))

program
  .command('status')
  .description('Show revisions, the journal, and the edits that wait for certification')
  .option(...ledger)
  .action(printing(status))

await runProgram(program)
