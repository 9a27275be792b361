import type { JSX } from "preact";
import { moveAmongButtons } from "./arrow-keys.js";

interface Props<Name> {
  readonly label: string;
  readonly names: readonly Name[];
  readonly chosen: Name;
  readonly onChoose: (name: Name) => void;
}

export function TabList<Name extends string>({ label, names, chosen, onChoose }: Props<Name>): JSX.Element {
  return (
    <div role="tablist" aria-label={label} onKeyDown={(event) => moveAmongButtons(event)?.click()}>
      {names.map((name) => (
        <button
          type="button"
          role="tab"
          key={name}
          aria-selected={name === chosen}
          tabIndex={name === chosen ? 0 : -1}
          onClick={() => onChoose(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}
