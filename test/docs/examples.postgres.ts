import { test } from 'vitest'
import { newStore } from '../support/store.ts'
import { pagesFor } from './blocks.ts'
import { follow } from './follow.ts'

test.each(pagesFor('postgres'))('%s can be followed', { timeout: 300_000 }, async (page) =>
  follow(page, 'postgres', { replace: { 'postgres://pawl:PASSWORD@db.internal/agents': await newStore() } }),
)
