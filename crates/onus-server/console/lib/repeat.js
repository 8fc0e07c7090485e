/**
 * Does `work` again and again while the tab can be seen, until `signal` fires.
 * @param {number} pause In milliseconds.
 * @param {AbortSignal} signal
 * @param {() => unknown} work
 */
export function repeat(pause, signal, work) {
  setTimeout(async () => {
    if (signal.aborted) return;
    if (!document.hidden) await work();
    repeat(pause, signal, work);
  }, pause);
}
