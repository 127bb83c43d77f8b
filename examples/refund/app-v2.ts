import { defineApplication } from 'pawl-agent'
import app from './app.ts'

/** The app after a deploy, made while a run was waiting. */
export default defineApplication({
  ...app,
  version: '2',
  roles: {
    ...app.roles,
    support: {
      instructions: 'Apologise first. Hand anything about money to billing, and review its report.',
      delegates: ['billing'],
    },
  },
})
