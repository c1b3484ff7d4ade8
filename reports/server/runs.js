// Fetch the list again whenever the server says that it changed.

const connection = document.getElementById("connection");
const stream = new EventSource("/api/live");
let requests = 0;

stream.addEventListener("error", () => (connection.textContent = "! not connected"));
stream.addEventListener("change", async () => {
  const request = ++requests;
  const text = await fetch(location.href).then((response) => response.text(), () => "");
  const listing = new DOMParser().parseFromString(text, "text/html").getElementById("listing");
  if (request !== requests || !listing) return;
  const shown = document.getElementById("listing");
  if (!shown.isEqualNode(listing)) shown.replaceWith(listing);
  connection.textContent = "● following";
});
