import { eggsView } from "./l4/eggs-view.js";
import { thorView } from "./thor/thor-view.js";
import type { GameView } from "./view.js";

export const GAME_VIEWS: readonly GameView[] = [eggsView, thorView];
