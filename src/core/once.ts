/** Puts off making a value until it is wanted. It spares every program the building of schemas that few use. */
export function once<T extends object>(make: () => T): () => T {
  let made: T | undefined
  return () => (made ??= make())
}
