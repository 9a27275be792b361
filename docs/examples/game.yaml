version: 1
protocols:
  - name: game
    endian: big
    on: { udp: [2342] }
    header:
      - { name: type, type: u16 }
    messages:
      - name: KeepAlive
        match: { type: 3 }
      - name: Moves
        match: { type: 6 }
        from: client
        fields:
          - { name: ack, type: u8, volatile: true }
          - { name: tic, type: u8, volatile: true }
          - name: moves
            type: struct
            count: { prefix: u8 }
            fields:
              - { name: latency, type: u16, volatile: true }
              - { name: changed, type: u8, hex: true }
              - { name: forward, type: i8, when: changed & 1 }
              - { name: sideways, type: i8, when: changed & 2 }
              - { name: turn, type: i16, when: changed & 4 }
              - { name: buttons, type: u8, flags: { 0: fire, 1: use }, when: changed & 8 }
              - { name: check, type: u8, volatile: true, when: changed & 16 }
        summary: "tic={tic} changed={moves.changed}"
