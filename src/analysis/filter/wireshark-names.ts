// What the plugin calls a protocol whose own name Wireshark has taken. Filters accept these names too.

/** The name that the plugin falls back on, for the protocol and as the prefix of its fields: `podwire_quake.type`. */
export function alternateName(name: string): string {
  return `podwire_${name}`;
}

/** The plugin's name for a protocol that runs beside Wireshark's own dissector of it. Its fields keep their prefix. */
export function tunnelName(name: string): string {
  return `${name}tunnel`;
}
