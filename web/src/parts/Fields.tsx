import type { Settings, Work } from "../types";
import { Select } from "./controls";

interface Props {
  listed: Work["settings"];
  values: Settings;
  setValues(values: Settings): void;
  /** What an empty box means. */
  unset: string;
}

/** A form for settings that Python declares. */
export function Fields({ listed, values, setValues, unset }: Props) {
  return (
    <div class="form">
      {listed.map(({ name, meaning, choices, value }) => {
        const set = (text: string) => setValues({ ...values, [name]: text });
        const usual =
          value === null ? "" : String(typeof value === "number" ? +value.toFixed(3) : value);
        const others = choices.filter((choice) => choice !== usual);
        return (
          <div key={name} title={meaning}>
            <span>{name.replaceAll("_", " ")}</span>
            {choices.length ? (
              <Select
                bare
                label={name}
                value={values[name] ?? ""}
                options={[["", usual || unset], ...others]}
                choose={set}
              />
            ) : (
              <input
                aria-label={name}
                placeholder={usual || unset}
                value={values[name] ?? ""}
                onInput={(event) => set(event.currentTarget.value)}
              />
            )}
          </div>
        );
      })}
    </div>
  );
}
