// Lets long synchronous work share the event loop, so that keys, interrupts and other sessions are still served.

const SLICE_MS = 15;

/** Tracks how long one piece of work has held the event loop. */
export type TimeSlicer = {
  /** Whether the work has used up its slice. For loops so hot that even an `await` of nothing would show. */
  isDue(): boolean;
  /** Gives the event loop a turn if the slice is used up. Await it at each step of the work. */
  yieldIfDue(): Promise<void>;
};

/** Returns a slicer for one piece of work, whose first slice begins now. */
export function createTimeSlicer(): TimeSlicer {
  let sliceEnd = performance.now() + SLICE_MS;
  const isDue = () => performance.now() >= sliceEnd;
  return {
    isDue,
    async yieldIfDue() {
      if (!isDue()) return;
      await new Promise(setImmediate);
      sliceEnd = performance.now() + SLICE_MS;
    },
  };
}
