#!/usr/bin/env node
import { resolve } from 'node:path'
import { Option } from 'commander'
import { PawlError } from '../../../../src/core/errors.ts'
import { replayLedger } from '../../../../src/improve/cycle/replay.ts'
import { recompute } from '../../../../src/improve/race/report.ts'
import { readReport } from '../apply/evaluation.ts'
import { readLedger } from '../apply/source.ts'
import { createProgram, printing, runProgram } from '../program.ts'
import { run, summaryOf } from './run.ts'

const program = createProgram('harness2-eval', 'Certify a planned revision on tasks that it has not seen')

program
  .command('run')
  .description('Race a revision against the profile under it')
  .requiredOption('--revision <id>', 'the revision that plan printed')
  .requiredOption('--tasks <file>', 'tasks in JSONL, JSON or CSV')
  .option('--prereg <file>', 'JSON with any of alpha, gain, tokenGuard, seed and budget')
  .option('--workspace <dir>', 'a folder that each rollout gets a copy of', (path) => resolve(path))
  .option('--reuse-tasks', 'race on used tasks too, and lose the bound on a false accept')
  .addOption(new Option('--runner <kind>', 'fake tosses coins').choices(['real', 'fake']).default('real'))
  .action(printing(run))

program
  .command('replay')
  .description("Work out a report's verdict, or a ledger's decisions, again")
  .option('--report <file>', 'a report')
  .addOption(new Option('--ledger <file>', 'an archived ledger').conflicts('report'))
  .addOption(new Option('--gate <policy>', 'the gate for a ledger').choices(['v4', 'v3']).default('v4'))
  .action(printing(replay))

async function replay({ report, ledger, gate }: { report?: string; ledger?: string; gate: 'v4' | 'v3' }) {
  if (ledger) return { cycles: replayLedger(await readLedger(ledger), gate) }
  if (report) return summaryOf(recompute(await readReport(report)), report)
  throw new PawlError('usage', 'Pass --report or --ledger.')
}

await runProgram(program)
