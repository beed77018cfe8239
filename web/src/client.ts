// Talking to Python: revisions, slow jobs, and the messages that come back.
import type { State } from "./types";

export type Call = (command: string, args: object, file?: File) => Promise<string>;

interface Reply {
  revision?: number;
  result?: unknown;
  warnings?: string[];
  error?: string;
  stale?: boolean;
  cancelled?: boolean;
  job?: number;
  progress?: number;
  compiling?: boolean;
}

/** A command under way. Setting `cancelled` asks Python to stop it. */
export interface Ticket {
  command: string;
  cancelled?: boolean;
  progress?: number;
  compiling?: boolean;
}

export interface Message {
  kind: "error" | "info";
  text: string;
}

export class Client {
  state: State | null = null;
  slow = new Set<Ticket>();
  messages: Message[] = [];
  lost = false;
  editing = 0;
  onChange = () => {};
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private call: Call) {}

  /** Runs a command to its end. */
  async run(ticket: Ticket, args: object, file?: File): Promise<Reply> {
    try {
      let reply: Reply = JSON.parse(await this.call(ticket.command, args, file));
      while (reply.job !== undefined) {
        Object.assign(ticket, { progress: reply.progress, compiling: reply.compiling });
        this.slow.add(ticket);
        this.onChange();
        const waiting = { job: reply.job, cancel: Boolean(ticket.cancelled) };
        reply = JSON.parse(await this.call("wait", waiting));
      }
      return reply;
    } catch {
      this.lost = true;
      this.onChange();
      return { error: "The workbench has stopped.", cancelled: true };
    } finally {
      if (this.slow.delete(ticket)) this.onChange();
    }
  }

  async refresh() {
    const state = (await this.run({ command: "state" }, {})).result as State | undefined;
    if (state && state.revision >= (this.state?.revision ?? 0)) {
      this.state = state;
      this.onChange();
    }
  }

  async pulse() {
    const { revision } = await this.run({ command: "pulse" }, {});
    if (revision !== undefined && revision !== this.state?.revision && !this.editing) {
      await this.refresh();
    }
  }

  /** Asks once, and shows any error. */
  async ask<T>(command: string, args: object): Promise<T | undefined> {
    const reply = await this.run({ command }, { ...args, revision: this.state?.revision });
    this.messages = [];
    if (reply.error) this.say("error", reply.error);
    else this.onChange();
    return reply.result as T | undefined;
  }

  /** Changes the work, after any edits that are still under way. Returns whether it was done. */
  async edit(command: string, args: object = {}, file?: File): Promise<boolean> {
    return (await this.change(command, args, file)) !== undefined;
  }

  /** As `edit`, but returns the command's result, which is undefined only if it failed. */
  change<T>(command: string, args: object = {}, file?: File): Promise<T | undefined> {
    this.editing += 1;
    this.onChange();
    const done = this.queue.then(async () => {
      const reply = await this.run({ command }, { ...args, revision: this.state?.revision }, file);
      this.messages = [];
      if (reply.error && !this.lost) this.say(reply.cancelled ? "info" : "error", reply.error);
      if (typeof reply.result === "string") this.say("info", reply.result);
      for (const warning of reply.warnings ?? []) this.say("info", warning);
      await this.refresh();
      this.editing -= 1;
      this.onChange();
      return reply.result as T | undefined;
    });
    this.queue = done;
    return done;
  }

  say(kind: Message["kind"], text: string) {
    this.messages = [...this.messages.filter((old) => old.text !== text), { kind, text }].slice(-3);
    this.onChange();
  }

  dismiss(message: Message) {
    this.messages = this.messages.filter((other) => other !== message);
    this.onChange();
  }
}
