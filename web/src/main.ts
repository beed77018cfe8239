// The two adapters: a page of its own over HTTP, and a notebook widget.
import { mount } from "./mount";

interface WidgetModel {
  send(message: object): void;
  on(event: string, listener: (message: { id: string; reply: string }) => void): void;
  off(event: string, listener: (message: { id: string; reply: string }) => void): void;
}

function serve(element: HTMLElement) {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const { client } = mount(element, false, async (command, args, file) => {
    const query = new URLSearchParams(file ? { token, name: file.name } : { token });
    const path = file ? "/upload" : `/call/${command}`;
    const body = file ?? JSON.stringify(args);
    const response = await fetch(`${path}?${query}`, { method: "POST", body });
    const text = await response.text();
    if (response.status === 403) throw new Error(text);
    return response.ok ? text : JSON.stringify({ error: text });
  });
  // Another tab, or a changed file, may move the work on.
  const look = () => document.hidden || client.lost || client.pulse();
  setInterval(look, 2000);
  addEventListener("focus", look);
}

function render({ model, el }: { model: WidgetModel; el: HTMLElement }) {
  const waiting = new Map<string, (reply: string) => void>();
  const element = el.appendChild(document.createElement("div"));
  element.style.height = "700px";
  element.dataset.lmSuppressShortcuts = "true";
  const receive = ({ id, reply }: { id: string; reply: string }) => {
    waiting.get(id)?.(reply);
    waiting.delete(id);
  };
  model.on("msg:custom", receive);
  const { client, unmount } = mount(element, true, (command, args) => {
    const id = String(Math.random());
    return new Promise((resolve) => {
      waiting.set(id, resolve);
      model.send({ id, command, arguments: args });
    });
  });
  const refresh = () => client.refresh();
  model.on("change:revision", refresh);
  return () => {
    model.off("msg:custom", receive);
    model.off("change:revision", refresh);
    unmount();
  };
}

const page = document.getElementById("treewright-page");
if (page) serve(page);

export default { render };
