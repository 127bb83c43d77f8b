import { InvalidArgumentError } from 'commander'

// Parsers of flags' values. What a value may be beyond its form is for the library to say.

const NUMBER = /^\d*\.?\d+(e-?\d+)?$/

function expect(holds: unknown, what: string): void {
  if (!holds) throw new InvalidArgumentError(`Expected ${what}.`)
}

export function filled(value: string): string {
  expect(value, 'a value')
  return value
}

export const whole = (least: number) => (value: string) => {
  expect(/^\d{1,15}$/.test(value) && Number(value) >= least, `a whole number, ${least} or more`)
  return Number(value)
}

export function decimal(value: string): number {
  expect(NUMBER.test(value), 'a number, such as 0.1')
  return Number(value)
}

export function share(value: string): number {
  expect(NUMBER.test(value) && Number(value) <= 1, 'a number from 0 to 1, such as 0.8')
  return Number(value)
}

export const each = (value: string, earlier: string[] = []) => [...earlier, value]

export function limit(value: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [, name = '', amount = ''] = /^(\w+)=(.*)$/.exec(value) ?? []
  expect(NUMBER.test(amount), 'a name and a number, such as steps=400')
  return { ...earlier, [name]: Number(amount) }
}
