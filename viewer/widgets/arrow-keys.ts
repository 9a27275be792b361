const STEPS: Readonly<Record<string, number>> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** Lets the arrow keys move among a group's buttons, so that the group needs only one stop for the Tab key. */
export function moveAmongButtons(event: KeyboardEvent): HTMLButtonElement | undefined {
  if (!Object.hasOwn(STEPS, event.key) || event.altKey) return undefined;
  event.preventDefault();
  const buttons = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  const next = buttons.at((buttons.indexOf(event.target as HTMLButtonElement) + STEPS[event.key]) % buttons.length);
  next?.focus();
  return next;
}
