import type { Endpoint } from "../net/address.js";

/** Names for addresses, which every view shows beside them. */
export class Roster {
  /** By address, or by address and port where several machines share an address behind port forwards. */
  constructor(readonly names: ReadonlyMap<string, string>) {}

  nameOf({ host, text }: Pick<Endpoint, "host"> & Partial<Endpoint>): string | undefined {
    return this.names.get(text ?? host) ?? this.names.get(host);
  }

  /** "Puck (200.0.0.113)", or the address alone. */
  describe(end: Pick<Endpoint, "host"> & Partial<Endpoint>): string {
    const name = this.nameOf(end);
    return name ? `${name} (${end.host})` : (end.text ?? end.host);
  }
}
