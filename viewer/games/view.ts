import type { JSX } from "preact";
import type { Jump, Session } from "../model/session.js";

export interface GameViewProps {
  readonly session: Session;
  readonly onJump: Jump;
}

/** A tab that one game adds to the page. */
export interface GameView {
  readonly title: string;
  readonly hasContent: (session: Session) => boolean;
  readonly View: (props: GameViewProps) => JSX.Element;
}
