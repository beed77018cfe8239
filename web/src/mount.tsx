import { render } from "preact";
import { App } from "./App";
import { type Call, Client } from "./client";

declare const STYLES: string;

/** Shows the workbench in an element. `call` carries one command to Python and back. */
export function mount(element: HTMLElement, embedded: boolean, call: Call) {
  const root = element.attachShadow({ mode: "open" });
  const client = new Client(call);
  render(
    <>
      <style>{STYLES}</style>
      <App client={client} embedded={embedded} />
    </>,
    root,
  );
  client.refresh();
  return { client, unmount: () => render(null, root) };
}
