/** What a piece of text is, which decides its colour. */
export type Style = "quiet" | "address" | "message" | "unknown" | "good" | "warning" | "error" | "heading";

export type Paint = (style: Style, text: string) => string;

export const noPaint: Paint = (_, text) => text;
