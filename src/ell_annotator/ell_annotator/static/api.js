// Talking to the server. Edits wait in an outbox, which outlives a dropped connection and a reload.

import { recall, remember, toast } from "./dom.js";

const TIMEOUT_MS = 15000;
const RETRY_MS = 500;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The server said no, and would say so again.
export class Refusal extends Error {}

export async function call(path, body) {
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${path}`, { signal: AbortSignal.timeout(TIMEOUT_MS), ...post });
  if (response.ok) return response;
  // After 401 the server has restarted with a new token: the edit is good once the link is opened.
  const mayPass = response.status === 503 || response.status === 401;
  throw new (mayPass ? Error : Refusal)(await response.text());
}

// The browser's own wording for a dead connection says nothing that the page does not.
export const reasonFor = (error) =>
  error instanceof TypeError || error instanceof DOMException ? "" : error.message;

// Runs `load` for the latest wish only, one at a time, and again after a failure.
export function follower(load) {
  let wanted = null;
  let loaded = null;
  let busy = false;
  return async (wish) => {
    wanted = wish;
    if (busy) return;
    busy = true;
    while (loaded !== wanted) {
      const attempt = wanted;
      try {
        await load();
        loaded = attempt;
      } catch (error) {
        if (error instanceof Refusal) loaded = attempt;
        else await sleep(RETRY_MS);
      }
    }
    busy = false;
  };
}

export class Outbox {
  items = recall("outbox", []);
  problem = "";
  #replies = new Map();
  #busy = false;

  constructor(onChange) {
    this.onChange = onChange;
    addEventListener("beforeunload", (event) => this.items.length && event.preventDefault());
    queueMicrotask(() => this.#drain());
  }

  // Resolves to the response once it is delivered, or to null if it was refused.
  send(path, body) {
    const item = { path, body };
    this.items.push(item);
    remember("outbox", this.items);
    this.onChange();
    this.#drain();
    return new Promise((resolve) => this.#replies.set(item, resolve));
  }

  edit(key, edit) {
    edit.nonce = crypto.getRandomValues(new Uint32Array(3)).join("-");
    return this.send(`sheets/${key}/edits`, edit);
  }

  async #drain() {
    if (this.#busy) return;
    this.#busy = true;
    while (this.items.length) {
      const [item] = this.items;
      const response = await this.#deliver(item);
      this.items.shift();
      this.problem = "";
      remember("outbox", this.items);
      this.#replies.get(item)?.(response);
      this.#replies.delete(item);
      this.onChange();
    }
    this.#busy = false;
  }

  async #deliver({ path, body }) {
    for (;;) {
      try {
        return await call(path, body);
      } catch (error) {
        if (error instanceof Refusal) {
          toast(error.message);
          return null;
        }
        this.problem = reasonFor(error);
        this.onChange();
        await sleep(RETRY_MS);
      }
    }
  }
}
