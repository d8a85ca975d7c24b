/** Remembers what was compiled, so that the next environment of a kind is cheap to make. */

/** It keeps the `capacity` entries that were used last. */
export class Cache<T> {
  private readonly entries = new Map<string, T>();
  private readonly capacity: number;

  constructor(capacity: number) {
    this.capacity = capacity;
  }

  get(key: string, make: () => T): T {
    const { entries } = this;
    const value = entries.has(key) ? (entries.get(key) as T) : make();
    entries.delete(key);
    entries.set(key, value);
    if (entries.size > this.capacity) entries.delete(entries.keys().next().value as string);
    return value;
  }
}

const identities = new WeakMap<object, number>();
let count = 0;

/** A key that tells objects apart by identity, and does not keep them alive. */
export function keyOf(parts: readonly unknown[]): string {
  const names = parts.map((part) => {
    if (Object(part) !== part) return part;
    if (!identities.has(part as object)) identities.set(part as object, count++);
    return [identities.get(part as object)];
  });
  return JSON.stringify(names);
}
