import { Formula } from "../parts/Formula";
import type { Paragraph } from "./types";

export function Prose({ of }: { of: Paragraph }) {
  const alone = of.length === 1 && of[0][0] !== "plain";
  return (
    <p class={alone ? "apart" : ""}>
      {of.map(([kind, text], i) => {
        if (kind === "math") return <Formula key={i} latex={text} large={alone} />;
        return kind === "strong" ? <b key={i}>{text}</b> : text;
      })}
    </p>
  );
}
