import { Chalk } from "chalk";
import type { Paint, Style } from "../output/paint.js";

// Whether to colour is already decided, and the 16 basic colours follow the user's theme.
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
