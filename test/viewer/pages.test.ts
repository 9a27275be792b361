// One file, so that each browser starts once, and only one runs at a time.
import { IS_FULL_RUN } from "../support/cases.js";
import { inBrowser } from "./browser.js";
import { gameViewTests } from "./in-browser/game-views.js";
import { navigationTests } from "./in-browser/navigation.js";
import { sessionTests } from "./in-browser/session.js";
import { anyProtocolTests, workbenchTests } from "./in-browser/workbench.js";

inBrowser("Chromium", (open) => {
  sessionTests(open);
  gameViewTests(open);
  if (!IS_FULL_RUN) return;
  navigationTests(open);
  workbenchTests(open);
  anyProtocolTests(open);
});

if (IS_FULL_RUN)
  inBrowser("Firefox", (open) => {
    navigationTests(open);
    workbenchTests(open);
  });
