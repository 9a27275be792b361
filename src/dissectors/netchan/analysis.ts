import type { GameAnalysis } from "../../analysis/game-analysis.js";
import { socketSwapped } from "./rules/socket-swapped.js";

export const netchanAnalysis: GameAnalysis = { rules: [socketSwapped] };
