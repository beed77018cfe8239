import type { Client } from "./client";
import { Button } from "./parts/controls";
import { Icon, IconButton } from "./parts/Icon";

const CANCELLABLE: Record<string, string> = { grow: "Growing", stability: "Resampling" };

/** What stays true until something is done about it. */
export function Notices({ client }: { client: Client }) {
  const desk = client.state?.desk;
  const unsaved = (desk ?? client.state?.course)?.unsaved;
  const stopped = unsaved
    ? "The workbench has stopped."
    : "The workbench has stopped. Your work is saved: run the same command to go on.";
  const trouble = client.lost ? stopped : unsaved;
  const dismiss = () => client.ask("dismiss", {}).then(() => client.refresh());
  return (
    <>
      {trouble && (
        <div class="notice error" role="alert">
          <Icon name="warn" /> <span>{trouble}</span>
        </div>
      )}
      {desk?.notice && (
        <div class="notice" role="status">
          <span>{desk.notice}</span>
          <IconButton name="close" label="Dismiss" onClick={dismiss} />
        </div>
      )}
    </>
  );
}

/** Slow work, and the messages of the last edit. */
export function Toasts({ client }: { client: Client }) {
  const slow = [...client.slow].filter((ticket) => !ticket.cancelled);
  const long = slow.find((ticket) => ticket.command in CANCELLABLE);
  const compiling = slow.some((ticket) => ticket.compiling);
  const label = long ? CANCELLABLE[long.command] : "Working";
  return (
    <div class="toasts">
      {client.messages.map((message) => (
        <div
          key={message.text}
          class={`toast ${message.kind}`}
          role={message.kind === "error" ? "alert" : "status"}
        >
          <span>{message.text}</span>
          <IconButton name="close" label="Dismiss" onClick={() => client.dismiss(message)} />
        </div>
      ))}
      {(long || compiling || (slow.length > 0 && client.editing > 0)) && (
        <div class="toast late" role="status">
          <span>{compiling ? "Compiling for this machine, once…" : `${label}…`}</span>
          {long?.progress ? <progress value={long.progress} /> : <progress key="unknown" />}
          {long && <Button onClick={() => Object.assign(long, { cancelled: true })}>Cancel</Button>}
        </div>
      )}
    </div>
  );
}
