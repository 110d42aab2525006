// Small comforts for the account pages. Every form also works without them.

// A reload must not send a form again.
history.replaceState(null, "");

addEventListener("input", ({ target }) => target.form?.toggleAttribute("data-changed", true));

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", () => {
    document.getElementById(button.dataset.copy).select();
    // The clipboard API is missing over plain HTTP.
    if (document.execCommand("copy")) button.textContent = button.dataset.done;
  });
}
