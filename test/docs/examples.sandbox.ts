import { test } from 'vitest'
import { pagesFor } from './blocks.ts'
import { follow } from './follow.ts'

test.each(pagesFor('sandbox'))('%s can be followed', (page) => follow(page, 'sandbox'))
