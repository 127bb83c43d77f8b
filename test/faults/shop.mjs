import { appendFileSync } from 'node:fs'
import { scriptedModel } from 'pawl-agent/testing'

export const BILLS = [1, 2, 3, 4, 5, 6, 7, 8]

/** Pays each bill, with a line in `ledger`. `onPaid` hears of each before its receipt is recorded. */
export const shop = (ledger, onPaid = (_) => {}) => ({
  id: 'shop',
  version: '1',
  model: scriptedModel([...BILLS.map((bill) => ({ calls: [{ name: 'pay', input: { bill } }] })), 'Paid.']),
  roles: { main: { instructions: 'Pay the bills.', tools: ['pay'] } },
  tools: {
    pay: {
      run({ bill }) {
        appendFileSync(ledger, `${bill}\n`)
        onPaid(bill)
        return `Receipt ${bill}. `.repeat(bill * 100)
      },
    },
  },
})

export default shop(
  'ledger',
  (bill) => `${bill}` === process.env.DIE_AT && process.kill(process.pid, 'SIGKILL'),
)
