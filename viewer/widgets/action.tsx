import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

interface Props {
  readonly class?: "primary" | "button";
  /** Why it cannot be used now. The button is then disabled, with this beside it. */
  readonly obstacle?: string | false;
  readonly onClick: () => void;
  readonly children: ComponentChildren;
}

/** A button that is never disabled without saying why. */
export function Action({ class: look = "button", obstacle, onClick, children }: Props): JSX.Element {
  const id = useId();
  return (
    <>
      <button type="button" class={look} disabled={Boolean(obstacle)} aria-describedby={id} onClick={onClick}>
        {children}
      </button>
      {obstacle && (
        <span id={id} class="quiet obstacle">
          {obstacle}
        </span>
      )}
    </>
  );
}
