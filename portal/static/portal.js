// Behaviour that any page asks for with data attributes, since the policy forbids inline scripts.

export const csrfToken = document.querySelector('meta[name="csrf-token"]').content;

export function toast(text, level = "info") {
  const element = document.getElementById("toast").content.firstElementChild.cloneNode(true);
  element.classList.add(level);
  element.firstElementChild.textContent = text;
  const toasts = document.querySelector(".toasts");
  if ([...toasts.children].some((shown) => shown.firstElementChild.textContent === text)) return;
  toasts.append(element);
  fade(element);
}

// Opens a dialog. Resolves to the value of the button that closed it, or "" for Esc.
export function ask(id) {
  const dialog = document.getElementById(id);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

async function confirmAction(question, verb = "Continue") {
  document.querySelector("#confirm p").textContent = question;
  document.querySelector('#confirm [value="yes"]').textContent = verb;
  return (await ask("confirm")) === "yes";
}

// The sentence that an error page gives as its reason.
export function reasonIn(page, status) {
  const reason = new DOMParser().parseFromString(page, "text/html").getElementById("reason");
  return reason?.textContent ?? `The server answered ${status}.`;
}

// Errors and warnings stay until they are dismissed.
function fade(element) {
  if (!element.matches(".error, .warning")) setTimeout(() => element.remove(), 6000);
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  document.dispatchEvent(new Event("themechange"));
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  await navigator.clipboard?.writeText(source.textContent.trim());
  toast(navigator.clipboard ? "Copied." : "Selected. Press Ctrl+C to copy.", "success");
}

const clicks = {
  "[data-open]": (button) => document.getElementById(button.dataset.open).showModal(),
  "[data-close]": (button) => button.closest("dialog").close(),
  "[data-copy]": copy,
  "[data-print]": () => print(),
  "[data-switch-theme]": switchTheme,
  ".toast button": (button) => button.parentElement.remove(),
};

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  for (const [selector, act] of Object.entries(clicks)) {
    const element = target.closest(selector);
    if (element) act(element);
  }
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));
document.addEventListener("change", ({ target }) => {
  if (target.closest("[data-autosubmit]")) target.form?.requestSubmit();
});

let confirmed = null;
document.addEventListener(
  "submit",
  async (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    if (!question || confirmed === form) return;
    event.preventDefault();
    event.stopPropagation();
    if (!(await confirmAction(question, submitter?.textContent.trim() || undefined))) return;
    confirmed = form;
    form.requestSubmit(submitter);
    confirmed = null;
  },
  { capture: true },
);

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken;
});
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  toast(reasonIn(xhr.responseText, xhr.status), "error");
});
document.addEventListener("htmx:sendError", () => toast("The server does not answer.", "info"));

document.querySelectorAll(".toasts .toast").forEach(fade);
