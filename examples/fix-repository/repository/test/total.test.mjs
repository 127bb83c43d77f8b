import assert from 'node:assert/strict'
import test from 'node:test'
import { total } from '../src/total.mjs'

test('counts each item as often as it is bought', () => {
  assert.equal(total([{ cents: 250, quantity: 3 }]), 750)
})
