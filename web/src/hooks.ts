import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Client, Ticket } from "./client";
import type { Parts } from "./course/types";
import type { TreeFacts, Work } from "./types";

/** What every part of the workbench shares. */
export interface Bench {
  client: Client;
  revision: number;
  tree: TreeFacts;
  work: Work | null;
  /** The selected node. */
  at: string;
  select(at: string): void;
  /** The lowest and highest rate in the tree, which the means of a numeric target are drawn on. */
  range: [number, number];
  /** In the course, which parts are on show. */
  parts?: Parts;
}

export const BenchContext = createContext<Bench>(null as never);
export const useBench = () => useContext(BenchContext);

export interface Answer<T> {
  data?: T;
  error?: string;
  revision?: number;
  /** Whether this answers the latest question. Until then, the last answer stays on show. */
  fresh: boolean;
}

/** Keeps asking one question as it changes. One is under way at a time, and the latest wins. */
export function useAnswer<T>(
  client: Client,
  revision: number,
  command: string,
  args: object | null,
): Answer<T> {
  const question = args && JSON.stringify({ ...args, revision });
  const [answer, setAnswer] = useState<Omit<Answer<T>, "fresh"> & { to?: string }>({});
  const line = useRef<{ wanted: string | null; ticket?: Ticket }>({ wanted: null }).current;
  useLayoutEffect(() => {
    const ask = async (asked: string) => {
      line.ticket = { command };
      const sent = JSON.parse(asked);
      const reply = await client.run(line.ticket, sent);
      const dropped = line.ticket.cancelled && reply.error;
      line.ticket = undefined;
      if (reply.stale) client.editing || client.refresh();
      else if (!dropped && !client.lost) {
        setAnswer({
          data: reply.result as T,
          error: reply.error,
          revision: sent.revision,
          to: asked,
        });
      }
      if (line.wanted && (line.wanted !== asked || dropped)) ask(line.wanted);
    };
    line.wanted = question;
    if (question && !line.ticket) ask(question);
    return () => {
      line.wanted = null;
      if (line.ticket) line.ticket.cancelled = true;
    };
  }, [question]);
  return question ? { ...answer, fresh: answer.to === question } : { fresh: true };
}

export function useQuery<T>(command: string, args: object | null = {}): Answer<T> {
  const { client, revision } = useBench();
  return useAnswer<T>(client, revision, command, args);
}

/** Returns a ref for an element, and the element's size. */
export function useSize<E extends Element>() {
  const ref = useRef<E>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) =>
      requestAnimationFrame(() =>
        setSize({ width: contentRect.width, height: contentRect.height }),
      ),
    );
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}

/** Follows a pointer from a press to its release, wherever it goes. */
export function follow(move: (event: PointerEvent) => void, end?: (event: PointerEvent) => void) {
  const stop = new AbortController();
  const options = { signal: stop.signal };
  addEventListener("pointermove", move, options);
  addEventListener("pointercancel", () => stop.abort(), options);
  addEventListener(
    "pointerup",
    (event) => {
      stop.abort();
      end?.(event);
    },
    options,
  );
}
