import type { Flow } from "../dissectors/events.js";

const MAX_FLOWS = 256;

/** Remembers something per flow for the flows that are busy now. Unlike a WeakMap, it costs the collector nothing. */
export class FlowCache<Value> {
  private readonly values = new Map<Flow, Value>();

  constructor(private readonly compute: (flow: Flow) => Value) {}

  get(flow: Flow): Value {
    let value = this.values.get(flow);
    if (value === undefined) {
      if (this.values.size >= MAX_FLOWS) this.values.clear();
      value = this.compute(flow);
      this.values.set(flow, value);
    }
    return value;
  }

  clear(): void {
    this.values.clear();
  }
}
