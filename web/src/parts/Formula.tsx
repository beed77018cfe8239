import { useLayoutEffect, useRef } from "preact/hooks";
import temml from "temml";

/** Typesets LaTeX as MathML, which needs no fonts from elsewhere. A long sum wraps at its signs. */
export function Formula({ latex, large }: { latex: string; large?: boolean }) {
  const ref = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    if (ref.current)
      temml.render(large ? `\\displaystyle ${latex}` : latex, ref.current, { wrap: "tex" });
  }, [latex]);
  return <span class="formula" ref={ref} />;
}
