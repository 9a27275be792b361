import type { GameAnalysis } from "../../analysis/game-analysis.js";
import { Matches } from "./matches.js";
import { ThorPagePart } from "./page.js";
import { slowTick } from "./rules/slow-tick.js";
import { stateGap } from "./rules/state-gap.js";

export const thorAnalysis: GameAnalysis = {
  rules: [slowTick, stateGap],
  summaryParts: () => [new Matches()],
  pagePart: (context) => new ThorPagePart(context),
};
