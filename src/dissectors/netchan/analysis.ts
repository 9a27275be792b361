import type { GameAnalysis } from "../../analysis/game-analysis.js";
import { socketSwapped, synUnanswered } from "./rules/handshake.js";

export const netchanAnalysis: GameAnalysis = { rules: [socketSwapped, synUnanswered] };
