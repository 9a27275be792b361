import type { GameAnalysis } from "../../analysis/game-analysis.js";
import { Matches } from "./matches.js";
import { slowTick } from "./rules/slow-tick.js";

export const thorAnalysis: GameAnalysis = { rules: [slowTick], summaryParts: () => [new Matches()] };
