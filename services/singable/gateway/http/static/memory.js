// What the tab remembers across a reload. It ends with the tab, or at signing out.

export const recall = (name) => JSON.parse(sessionStorage.getItem(`memory ${name}`));

/** Stores a value, or forgets it if it is null. */
export function remember(name, value) {
  sessionStorage.removeItem(`memory ${name}`);
  try {
    if (value !== null) sessionStorage.setItem(`memory ${name}`, JSON.stringify(value));
  } catch {
    // The storage is full, which matters only after a reload.
  }
}
