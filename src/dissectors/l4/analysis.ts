import type { GameAnalysis } from "../../analysis/game-analysis.js";
import { Missions } from "./missions.js";
import { l4PagePart } from "./page.js";
import { PodStates } from "./pod-states.js";
import { arpUnanswered } from "./rules/arp-unanswered.js";
import { pilotLeftOut } from "./rules/pilot-left-out.js";
import { podFrozen } from "./rules/pod-frozen.js";
import { podLostAfterEgg } from "./rules/pod-lost.js";
import { responseUnexpected } from "./rules/response-unexpected.js";

export const l4Analysis: GameAnalysis = {
  rules: [arpUnanswered, responseUnexpected, podLostAfterEgg, podFrozen, pilotLeftOut],
  summaryParts: (roster) => [new PodStates(roster), new Missions(roster)],
  pagePart: l4PagePart,
};
