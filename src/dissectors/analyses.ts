// This list is kept apart from that in protocols.ts, so that decoding does not load the checks.
import type { GameAnalysis } from "../analysis/game-analysis.js";
import { ipxAnalysis } from "./ipx/analysis.js";
import { l4Analysis } from "./l4/analysis.js";
import { netchanAnalysis } from "./netchan/analysis.js";
import { thorAnalysis } from "./thor/analysis.js";

export const GAME_ANALYSES: readonly GameAnalysis[] = [l4Analysis, ipxAnalysis, netchanAnalysis, thorAnalysis];
