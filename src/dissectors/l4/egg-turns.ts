/** Lets pods take their eggs one after another, in the order in which they asked. */
export class EggTurns<Pod> {
  private readonly queue = new Map<Pod, () => void>();

  /** `onTurn` is called when every pod ahead has left. A pod that asks again keeps its place. */
  ask(pod: Pod, onTurn: () => void): void {
    this.queue.set(pod, onTurn);
    if (this.queue.keys().next().value === pod) onTurn();
  }

  /** The pod has acknowledged its egg, or has failed. */
  leave(pod: Pod): void {
    const hadTurn = this.queue.keys().next().value === pod;
    this.queue.delete(pod);
    if (hadTurn) this.queue.values().next().value?.();
  }
}
