// Autosave. Each edit is written to localStorage first, and stays there until the server has it.
//
// A draft is {read, token, parents, marks, done}: see Save in annotation/marks.py. The server
// ignores a draft that it gets twice, so any tab may send any other's.

const PAUSE_MS = 400;
const RETRY_MS = 3000;
const TIMEOUT_MS = 30_000;
const MAX_PARENTS = 400;

const newToken = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Outbox extends EventTarget {
  // Set while saves fail: "offline" or "signed-out".
  trouble = null;
  #drafts;
  #config;
  #timer;
  #sending = null;

  constructor(config) {
    super();
    this.#config = config;
    this.#drafts = Object.keys(localStorage)
      .filter((key) => key.startsWith(config.storage))
      .map((key) => JSON.parse(localStorage[key]))
      .sort((a, b) => a.time - b.time);
    addEventListener("online", () => this.flush());
    addEventListener("beforeunload", (event) => this.waiting && event.preventDefault());
  }

  get waiting() {
    return this.#drafts.length;
  }

  // The first draft that the server turned down: its `answer` says why.
  get turnedDown() {
    return this.#drafts.find(({ answer }) => answer);
  }

  latest(read) {
    return this.#drafts.findLast((draft) => draft.read === read);
  }

  // Queue an edit of the state named `token`, and return the new state's token.
  put({ id: read, token, marks, done }, { more = false } = {}) {
    const previous = this.#drafts.find((draft) => draft.token === token);
    const parents = [...(previous?.parents ?? []), token];
    if (parents.length > MAX_PARENTS) parents.splice(MAX_PARENTS / 2, 1);
    const draft = { read, token: newToken(), parents, marks, done, time: Date.now() };
    this.#drafts.push(draft);
    try {
      localStorage[this.#config.storage + draft.token] = JSON.stringify(draft);
    } catch {
      // Storage is full. The draft is still sent from memory, and leaving the page still warns.
    }
    if (previous) this.drop(previous);
    this.#flushIn(more ? PAUSE_MS : 0);
    return draft.token;
  }

  drop(draft) {
    this.#drafts = this.#drafts.filter((other) => other !== draft);
    localStorage.removeItem(this.#config.storage + draft.token);
  }

  flush() {
    this.#sending ??= this.#sendAll().finally(() => (this.#sending = null));
    return this.#sending;
  }

  #flushIn(ms) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), ms);
  }

  async #sendAll() {
    for (let draft; (draft = this.#drafts.find(({ answer }) => !answer)); ) {
      this.trouble = await this.#send(draft).catch(() => "offline");
      this.dispatchEvent(new Event("change"));
      if (this.trouble) return this.#flushIn(RETRY_MS);
    }
  }

  async #send(draft) {
    const { read, token, parents, marks, done } = draft;
    // Signing in again changes this cookie, so it is read anew each time.
    const csrf = document.cookie.match(`(?:^|; )${this.#config.csrf_cookie}=([^;]*)`)?.[1] ?? "";
    const response = await fetch(`${this.#config.reads_url}${read}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-CSRFToken": csrf },
      body: JSON.stringify({ token, parents, marks, done }),
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.type === "opaqueredirect" || [403, 404].includes(response.status)) return "signed-out";
    // A proxy's error page is no JSON, and so counts as being offline.
    const answer = await response.json();
    if (answer.outcome === "saved") this.drop(draft);
    else if (answer.outcome) draft.answer = answer;
    else return "offline";
    return null;
  }
}
