// Apart from the list of schemas, so that decoding needs none of the checks.
import type { GameAnalysis } from "../analysis/game-analysis.js";
import { ipxAnalysis } from "./ipx/analysis.js";
import { l4Analysis } from "./l4/analysis.js";
import { netchanAnalysis } from "./netchan/analysis.js";
import { thorAnalysis } from "./thor/analysis.js";

export const GAME_ANALYSES: readonly GameAnalysis[] = [l4Analysis, ipxAnalysis, netchanAnalysis, thorAnalysis];
