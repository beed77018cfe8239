import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Answer } from "../hooks";
import { Icon } from "./Icon";

interface ButtonProps {
  onClick(): void;
  children: ComponentChildren;
  class?: string;
  title?: string;
  disabled?: boolean;
  "aria-label"?: string;
  "aria-pressed"?: boolean;
}

/** A primary button does nothing while a box in its form holds something that cannot be read. */
export function Button({ onClick, ...props }: ButtonProps) {
  const press = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    const form = props.class === "primary" ? currentTarget.closest(".editor, .panel, .plan") : null;
    const wrong = form?.querySelector<HTMLInputElement>("[aria-invalid=true]");
    if (wrong) wrong.reportValidity();
    else onClick();
  };
  return <button type="button" {...props} onClick={press} />;
}

interface TabsProps<T> {
  names: readonly T[];
  chosen: T | null;
  choose(name: NoInfer<T>): void;
}

export function Tabs<T extends string>({ names, chosen, choose }: TabsProps<T>) {
  return (
    <div class="tabs" role="tablist">
      {names.map((name) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === chosen}
          onClick={() => choose(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}

interface SelectProps {
  label: string;
  value: string;
  /** Values, or pairs of a value and its text. */
  options: (string | [string, string])[];
  choose(value: string): void;
  /** Whether only screen readers get the label. */
  bare?: boolean;
}

export function Select({ label, value, options, choose, bare }: SelectProps) {
  return (
    <label class="field">
      {bare || <span>{label}</span>}
      <select
        aria-label={label}
        value={value}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {options.map((option) => {
          const [own, text] = typeof option === "string" ? [option, option] : option;
          return (
            <option key={own} value={own}>
              {text}
            </option>
          );
        })}
      </select>
    </label>
  );
}

interface CheckProps {
  checked: boolean;
  set(checked: boolean): void;
  children: ComponentChildren;
}

export function Check({ checked, set, children }: CheckProps) {
  return (
    <label class="field">
      <input type="checkbox" checked={checked} onChange={() => set(!checked)} />
      {children}
    </label>
  );
}

interface TypedProps {
  label: string;
  text: string;
  /** Takes what was typed, and returns whether it could be read. */
  take(text: string): boolean | Promise<boolean>;
}

/** A box that shows a value, and passes on what is typed without rewriting it meanwhile. */
export function Typed({ label, text, take }: TypedProps) {
  const [draft, setDraft] = useState<string | null>(null);
  const [valid, setValid] = useState(true);
  useEffect(() => {
    if (valid) return;
    setDraft(null); // the value was changed in another way, as by dragging
    setValid(true);
  }, [text]);
  return (
    <input
      class="typed"
      aria-label={label}
      aria-invalid={!valid}
      style={{ width: `${Math.max((draft ?? text).length, 4) + 3}ch` }}
      value={draft ?? text}
      onInput={async ({ currentTarget: box }) => {
        setDraft(box.value);
        const read = await take(box.value);
        box.setCustomValidity(read ? "" : `Type a value such as ${text}`);
        setValid(read);
      }}
      onBlur={() => valid && setDraft(null)}
    />
  );
}

export function NumberBox({
  label,
  value,
  set,
}: {
  label: string;
  value: number;
  set(value: number): void;
}) {
  const take = (typed: string) => {
    const text = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(typed.trim())
      ? typed.replaceAll(",", "")
      : typed;
    const valid = text.trim() !== "" && Number.isFinite(Number(text));
    if (valid) set(Number(text));
    return valid;
  };
  return <Typed label={label} text={String(value)} take={take} />;
}

/** A button with a panel below it, which closes on Escape or on a press elsewhere. */
export function Menu({
  label,
  children,
}: {
  label: string;
  children(close: () => void): ComponentChildren;
}) {
  const [open, setOpen] = useState(false);
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!open) return;
    const stop = new AbortController();
    const options = { signal: stop.signal, capture: true };
    const inside = (event: Event) => ref.current && event.composedPath().includes(ref.current);
    addEventListener("pointerdown", (event) => inside(event) || setOpen(false), options);
    addEventListener("keydown", (event) => event.key === "Escape" && setOpen(false), options);
    return () => stop.abort();
  }, [open]);
  return (
    <div class="menu" ref={ref}>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        {label} <Icon name="down" />
      </button>
      {open && <div class="popup">{children(() => setOpen(false))}</div>}
    </div>
  );
}

interface AnsweredProps<T> {
  answer: Answer<T>;
  class?: string;
  children(data: T): ComponentChildren;
}

/** Shows an answer. An old one stays in view, but takes no clicks, until the new one comes. */
export function Answered<T>({ answer, children, class: name }: AnsweredProps<T>) {
  if (answer.error) return <p class="empty">{answer.error}</p>;
  if (answer.data === undefined) return <p class="empty late">Working…</p>;
  return (
    <div class={name} aria-busy={!answer.fresh}>
      {children(answer.data)}
    </div>
  );
}
