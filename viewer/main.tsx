import { render } from "preact";
import { PAGE_CAPTURE_ID, PAGE_DATA_ID } from "../src/analysis/report/page-data.js";
import { App } from "./app.js";
import { Loader } from "./model/session.js";
import "./styles/base.css";
import "./styles/session.css";
import "./styles/files.css";

async function start(root: HTMLElement): Promise<void> {
  const textOf = (id: string): string => document.getElementById(id)?.textContent ?? "";
  try {
    const loader = new Loader(JSON.parse(textOf(PAGE_DATA_ID)));
    render(<App loader={loader} first={await loader.embedded(textOf(PAGE_CAPTURE_ID))} />, root);
  } catch (error) {
    root.textContent = `This report is damaged, or the browser is too old for it: ${(error as Error).message}`;
  }
}

void start(document.body.appendChild(Object.assign(document.createElement("div"), { id: "app" })));
