"use strict";

// Users' text reaches the page only as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const clusters = new Map(data.clusters.map((cluster) => [cluster.number, cluster]));
const byId = (id) => document.getElementById(id);
const count = (n) => n.toLocaleString("en-US");
const plural = (n) => `${count(n)} ${data.unit}${n === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const chip = (number) => element("span", `chip c${number}`, number);

function percent(part, whole) {
  const rounded = Math.round((100 * part) / whole);
  if (rounded === 100 && part < whole) return ">99%";
  return rounded === 0 && part ? "<1%" : `${rounded}%`;
}

const rowName = (row) => data.rows.name?.[row] ?? count(data.rows.number[row]);

// What a row says: its text, or the features that it has.
function rowText(row) {
  const { text, has } = data.rows;
  if (text || !has) return text?.[row] ?? "";
  // A numeric item is shown by its number, and not as the "high" or "low" that it also has.
  const { names, items, item, amounts } = data.features;
  const answers = has[row].filter((own) => !amounts.includes(item[own])).map((own) => names[own]);
  const numbers = (data.rows.amounts?.[row] ?? []).flatMap((number, at) =>
    number === null ? [] : `${items[amounts[at]]}=${number}`,
  );
  return [...answers, ...numbers].join(", ") || "(none)";
}

const menu = byId("menu");
const isMenuOpen = () => menu.getAttribute("aria-expanded") === "true";
menu.hidden = false;
document.addEventListener("click", ({ target }) =>
  menu.setAttribute("aria-expanded", target === menu && !isMenuOpen()),
);
const nav = menu.parentNode;
new ResizeObserver(() =>
  document.documentElement.style.setProperty("--nav", `${nav.offsetHeight}px`),
).observe(nav);

// Changing a size inside its observer's call would be reported as an error.
function whenResized(nodes, measure, change) {
  const observer = new ResizeObserver((entries) =>
    requestAnimationFrame(() => {
      const measured = entries.map(({ target }) => [target, measure(target)]);
      for (const pair of measured) change(...pair);
    }),
  );
  for (const node of nodes) observer.observe(node);
}

// A box that hides part of its content says so, and takes the focus so that keys can scroll it.
const boxes = document.querySelectorAll(".scroll");
for (const box of boxes) box.before(Object.assign(element("p", "cue"), { hidden: true }));
whenResized(
  boxes,
  (box) => [box.scrollWidth > box.clientWidth + 2, box.scrollHeight > box.clientHeight + 2],
  (box, [isWide, isTall]) => {
    const cue = box.previousElementSibling;
    cue.hidden = box.classList.toggle("whole", !isWide && !isTall);
    cue.textContent = isWide ? "Scroll sideways for more →" : "Scroll for more ↓";
    box.tabIndex = cue.hidden ? -1 : 0;
    keepHeads();
  },
);

// Inside a box that scrolls sideways, CSS cannot make column heads stick to the window.
const heads = document.querySelectorAll(".scroll thead");
function keepHeads() {
  for (const head of heads) {
    const table = head.parentNode;
    if (table.closest("details:not([open])")) continue;
    const { top, height } = table.getBoundingClientRect();
    const hidden = table.closest(".whole") ? 0 : nav.offsetHeight - top;
    head.style.translate = `0 ${Math.max(Math.min(hidden, height - 2 * head.offsetHeight), 0)}px`;
  }
}
addEventListener("scroll", keepHeads, { passive: true });

// A long text shows its first lines, and a button for the rest.
const folds = [...document.querySelectorAll(".fold")].filter((own) => own.textContent.length > 120);
for (const text of folds) {
  const button = Object.assign(element("button", "more", "Read all"), { hidden: true });
  button.onclick = () => {
    button.textContent = text.classList.toggle("folded") ? "Read all" : "Show less";
    button.scrollIntoView({ block: "nearest" });
  };
  text.classList.add("folded");
  text.after(button);
}
whenResized(
  folds,
  (text) => text.matches(".folded") && text.scrollHeight <= text.clientHeight + 2,
  (text, fits) => (text.nextElementSibling.hidden = fits),
);
