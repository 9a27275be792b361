// The decoder and the plugin are printed from the same steps. test/schema/random.test.ts adds the encoder.

import { describe, test } from "vitest";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { caseCount, IS_FULL_RUN } from "../support/cases.js";
import { decode } from "../support/decode.js";
import { pcapngFile } from "../support/files.js";
import { udpFrame } from "../support/packets.js";
import { PluginValues } from "../support/plugin-values.js";
import { randomPayloads, randomProtocol } from "../support/random-schema.js";
import { WIRESHARKS } from "../support/wireshark.js";

/** Wireshark is slow to start, so many schemas share a plugin. */
const [SCHEMAS_PER_RUN, PAYLOADS] = [80, 20];
const FIRST = Number(process.env.FUZZ_FROM ?? 0);
const RUNS = Math.ceil(caseCount(1) / (SCHEMAS_PER_RUN * PAYLOADS));

describe.each(Array.from({ length: RUNS }, (_, run) => FIRST + run * SCHEMAS_PER_RUN))(
  "schemas from seed %d",
  (first) => {
    // Two passes add nothing where no state is kept.
    test.each(WIRESHARKS.slice(0, 2))(
      "give the same values and summaries in %s as in podwire",
      async (name, dissect) => {
        // Wiregasm's trees are slow to read.
        const length = name === "Wiregasm" && !IS_FULL_RUN ? SCHEMAS_PER_RUN / 8 : SCHEMAS_PER_RUN;
        const cases = Array.from({ length }, (_, n) => {
          const [seed, port] = [first + n, 52000 + n];
          const frames = randomPayloads(seed, PAYLOADS).map((payload) =>
            udpFrame({ sourcePort: 53333, destinationPort: port, payload }),
          );
          return { seed, protocol: randomProtocol(seed, `random${seed}`, port), frames };
        });
        const protocols = cases.map(({ protocol }) => protocol);
        const capture = pcapngFile(cases.flatMap(({ frames }) => frames));
        const shown = await dissect(generatePlugin(protocols), capture, new PluginValues(protocols).names);
        for (const { seed, protocol, frames } of cases) {
          const values = new PluginValues([protocol]);
          for (const [n, frame] of shown.splice(0, PAYLOADS).entries()) {
            try {
              values.expectAgreement(decode([frames[n]], { protocols: [protocol] }).messages, [frame]);
            } catch (cause) {
              const bytes = Buffer.from(frames[n].subarray(42)).toString("hex");
              throw new Error(`seed ${seed}, bytes ${bytes}, schema ${JSON.stringify(protocol.schema)}`, { cause });
            }
          }
        }
      },
    );
  },
);
