// Refreshes the parts of the page that are marked `data-live`, and keeps what is being typed.

const EVERY_MS = 10_000;

const parts = [...document.querySelectorAll("[data-live]")];
const warning = document.querySelector("#stale");

/** @param {Element} part @param {Element} fresh */
function replace(part, fresh) {
  const focused = document.activeElement?.id;
  for (const field of part.querySelectorAll("input[id]")) {
    const twin = fresh.querySelector(`#${field.id}`);
    if (field instanceof HTMLInputElement && twin instanceof HTMLInputElement) {
      twin.value = field.value;
    }
  }
  part.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus();
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(EVERY_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    if (!fresh) throw new Error("the server answered with another page");
    if (fresh.innerHTML !== part.innerHTML) replace(part, fresh);
  }
}

setInterval(async () => {
  const failed = await refresh().then(
    () => false,
    () => true,
  );
  warning?.toggleAttribute("hidden", !failed);
}, EVERY_MS);
