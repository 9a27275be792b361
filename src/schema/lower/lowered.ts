import type { SchemaPath } from "../errors.js";
import type { Expression } from "../expression.js";
import type { Probe, Step } from "../steps.js";
import { asCondition, asInteger, HERE } from "./operations.js";
import { parseExpression } from "./parse-expression.js";
import { cheapestFirst, probeOf } from "./probes.js";
import type { Scope } from "./scope.js";

/** The lowered fields of a header or a message. It turns expressions over them into probes. */
export class Lowered {
  constructor(
    readonly scope: Scope,
    readonly steps: readonly Step[],
  ) {}

  probe(expression: Expression): Probe {
    return probeOf(expression, this.steps);
  }

  integer(source: string | number, path: SchemaPath): Probe {
    return this.probe(parseExpression(source, this.scope, path, HERE, asInteger));
  }

  condition(source: string, path: SchemaPath): Probe {
    return this.probe(parseExpression(source, this.scope, path, HERE, asCondition));
  }

  conditions(sources: readonly string[] | undefined, path: SchemaPath): Probe[] {
    return cheapestFirst((sources ?? []).map((source, index) => this.condition(source, [...path, index])));
  }
}
