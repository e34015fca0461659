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

// What a row says: its text, or the features that it has.
function rowText(row) {
  const { text, has } = data.rows;
  if (text || !has) return text?.[row] ?? "";
  return has[row].map((feature) => data.features.names[feature]).join(", ") || "(none)";
}

// A box that hides part of its content says so, and takes the focus so that keys can scroll it.
for (const box of document.querySelectorAll(".scroll")) {
  const cue = element("p", "cue");
  box.before(cue);
  new ResizeObserver(() => {
    const isWide = box.scrollWidth > box.clientWidth + 1;
    cue.hidden = !isWide && box.scrollHeight <= box.clientHeight + 1;
    cue.textContent = isWide ? "Scroll sideways for more →" : "Scroll for more ↓";
    box.tabIndex = cue.hidden ? -1 : 0;
  }).observe(box);
}
