import { check, defineApplication } from 'pawl-agent'
import { model } from './script.ts'

export default defineApplication({
  id: 'fix-repository',
  version: '1',
  model,
  workspace: { path: process.env.REPOSITORY ?? 'repository', protect: ['test/'], timeout: 5000 },
  roles: {
    engineer: {
      instructions: 'Fix the code so that `node --test` passes. Then say what was wrong.',
      tools: ['workspace'],
    },
  },
  checks: [check.command('tests', ['node', '--test'])],
})
