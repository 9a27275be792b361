import type { GameAnalysis } from "../../analysis/game-analysis.js";
import { Missions } from "./missions.js";
import { PodStates } from "./pod-states.js";
import { arpUnanswered } from "./rules/arp-unanswered.js";
import { podAnswers } from "./rules/pod-answers.js";
import { podLostAfterEgg } from "./rules/pod-lost.js";

export const l4Analysis: GameAnalysis = {
  rules: [arpUnanswered, podAnswers, podLostAfterEgg],
  summaryParts: (roster) => [new PodStates(roster), new Missions(roster)],
};
