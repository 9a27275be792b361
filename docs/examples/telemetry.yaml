version: 1
protocols:
  - name: l4
    enums:
      applicationState: { 2: loading }
    messages:
      - name: Position
        match: { clientID: 5, messageID: 17 }
        inferred: true
        fields:
          - { name: sample, type: u32 }
          - { name: x, type: f32 }
          - { name: y, type: f32 }
          - { name: z, type: f32 }
          - { name: gait, type: u32, enum: { 0: standing, 1: walking } }
        summary: "at {x}, {y}, {z} gait={gait}"
