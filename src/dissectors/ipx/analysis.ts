import type { GameAnalysis } from "../../analysis/game-analysis.js";
import { ipxPagePart } from "./page.js";
import { ipxFramings } from "./rules/framings.js";
import { ipxHeader } from "./rules/header.js";
import { ipxUnregistered } from "./rules/unregistered.js";

export const ipxAnalysis: GameAnalysis = { rules: [ipxHeader, ipxUnregistered, ipxFramings], pagePart: ipxPagePart };
