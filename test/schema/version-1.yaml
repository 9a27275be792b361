# Uses every key of format version 1. This file never changes: each release must open it.
version: 1
protocols:
  - name: l4
    on: { tcp: [1601] }
    enums: { application: { 2: RedPlanet } }
    messages:
      - { name: ReceiveEggFile, match: { messageID: 7 }, usual: { messageFlags: 0 } }
      - { name: AcknowledgeEggFile, match: { clientID: 0, messageID: 8 } }
  - name: racer
    title: A racing game
    doc: Made up.
    inferred: true
    endian: little
    on: { tcp: [7100], udp: [7100], ipx: [0x4100], netchan: [9] }
    enums: { gear: { -1: reverse, 0x10: top } }
    header:
      - { name: size, type: u16, endian: big }
      - { name: kind, type: u8, hex: true }
    length: { field: size, add: 2 }
    where: [size >= 1]
    typical: [kind < 16]
    unknown: { name: Other, field: rest, summary: "{kind}", identity: [kind], malformed: false }
    messages:
      - name: Hello
        match: { kind: 1 }
        where: [packetSize >= 4]
        typical: [gear > -2]
        guess: { gear: 1 }
        response: Track
        routine: [gear]
        fields:
          - { name: gear, type: i8, enum: gear, volatile: true, doc: A gear., inferred: true }
          - { name: lamps, type: u8, flags: { 0: brake }, bits: [{ name: beam, mask: 0xf0, enum: { 1: low } }] }
          - { name: wheels, type: struct, count: 2, fields: [{ name: wear, type: u8 }] }
          - { name: boost, type: f32, when: gear == 16 }
          - { name: driver, type: text, size: rest, encoding: utf8, optional: true }
      - name: Track
        match: { kind: 2 }
        fields:
          - { name: index, type: u8 }
          - { name: used, type: u8 }
          - { name: cells, type: bytes, size: used }
    transfers:
      - name: track
        message: Track
        offset: index
        offsetUnit: 2
        chunkSize: 2
        length: used
        total: 4
        data: cells
        content: { format: grid, width: 2, colors: ["#000000", "#ffffff"] }
        acknowledgement: { name: GotTrack, match: { kind: 3 }, guess: { size: 1 } }
