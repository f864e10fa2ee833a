// Gives each snippet a button that copies it. Without this script, a click still selects a whole snippet.
"use strict";

async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    // Plain HTTP has no `navigator.clipboard`, except on localhost. If this fails too, the text is left selected.
    getSelection().selectAllChildren(code);
    return document.execCommand("copy");
  }
}

for (const snippet of document.querySelectorAll(".snippet")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  const outcome = Object.assign(document.createElement("span"), { role: "status" });
  button.ariaLabel = `Copy ${snippet.dataset.name}`;
  button.addEventListener("click", async () => {
    const isCopied = await copy(snippet.querySelector("code"));
    outcome.textContent = isCopied ? "Copied" : "Selected: press Ctrl+C or ⌘C";
  });
  button.addEventListener("blur", () => outcome.replaceChildren());

  const row = Object.assign(document.createElement("p"), { className: "copier" });
  row.append(button, outcome);
  snippet.after(row);
}
