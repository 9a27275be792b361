import { Chalk } from "chalk";
import type { Paint, Style } from "../output/paint.js";

// Level 1 is the 16 basic colours, which follow the user's theme. `Output.paint` has already decided to use colour.
const chalk = new Chalk({ level: 1 });

const STYLES: Record<Style, (text: string) => string> = {
  quiet: chalk.dim,
  address: chalk.cyan,
  message: chalk.bold,
  unknown: chalk.magenta,
  good: chalk.green,
  warning: chalk.yellow,
  error: chalk.red,
  heading: chalk.bold.underline,
};

export const paint: Paint = (style, text) => STYLES[style](text);
