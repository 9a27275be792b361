import "./styles/base.css";
import "./styles/widgets.css";
import { render } from "preact";
import { PAGE_CAPTURE_ID, PAGE_DATA_ID, type PageData } from "../src/analysis/report/page-data.js";
import { App } from "./app.js";
import { embeddedCapture } from "./model/embedded-capture.js";
import { Project } from "./model/project.js";
import { mistakeIn } from "./model/use-workspace.js";

async function start(root: HTMLElement): Promise<void> {
  const textOf = (id: string): string => document.getElementById(id)?.textContent ?? "";
  try {
    const data: PageData = JSON.parse(textOf(PAGE_DATA_ID));
    const project = new Project(data);
    const { text, applied } = project.recall();
    const capture = await embeddedCapture(data, textOf(PAGE_CAPTURE_ID), project);
    const draft = { text, applied, mistake: text === applied ? undefined : mistakeIn(project, text) };
    render(<App project={project} first={{ capture, session: await capture(applied) }} draft={draft} />, root);
  } catch (error) {
    root.textContent = `This report is damaged, or the browser is too old for it: ${(error as Error).message}`;
  }
}

void start(document.body.appendChild(Object.assign(document.createElement("div"), { id: "app" })));
