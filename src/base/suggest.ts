function editDistance(a: string, b: string): number {
  let previous = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 0; row < a.length; row++) {
    let left = row + 1;
    const current = [left];
    for (let column = 0; column < b.length; column++) {
      const replace = (previous[column] ?? 0) + (a[row] === b[column] ? 0 : 1);
      left = Math.min(replace, (previous[column + 1] ?? 0) + 1, left + 1);
      current.push(left);
    }
    previous = current;
  }
  return previous[b.length] ?? 0;
}

const plain = (name: string): string => name.slice(0, 100).toLowerCase().replace(/[-_ ]/g, "");

/** The known name that `typed` was probably meant to be. */
export function nearest(typed: string, known: Iterable<string>): string | undefined {
  const wanted = plain(typed);
  let best: string | undefined;
  let bestDistance = Math.min(3, Math.ceil(wanted.length / 3)) + 1;
  for (const name of known) {
    const candidate = plain(name);
    const [shorter, longer] = wanted.length < candidate.length ? [wanted, candidate] : [candidate, wanted];
    const contained = shorter.length >= 3 && longer.includes(shorter);
    const distance = Math.min(editDistance(wanted, candidate), contained ? 1.5 : Number.POSITIVE_INFINITY);
    if (distance < bestDistance) [best, bestDistance] = [name, distance];
  }
  return best;
}

/** A sentence to append to an error, or nothing. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const name = nearest(typed, known);
  return name ? ` Did you mean "${name}"?` : "";
}
