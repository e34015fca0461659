"use strict";

// Users' text reaches the page only as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const clusters = new Map(data.clusters.map((cluster) => [cluster.number, cluster]));
const byId = (id) => document.getElementById(id);
const count = (n) => n.toLocaleString("en-US");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function setUpMap() {
  const MARGIN = data.rows.x.length ? 22 : 48;
  const MAX_ZOOM = 32;
  const canvas = byId("map");
  const context = canvas.getContext("2d");
  const tooltip = byId("tooltip");
  const { x, y, cluster } = data.rows;
  const members = new Map(data.clusters.map(({ number }) => [number, []]));
  x.forEach((place, row) => place !== null && members.get(cluster[row]).push(row));
  const placed = data.clusters.filter(({ center }) => center);
  const view = { zoom: 1, x: 0.5, y: 0.5, width: 0, height: 0, focus: null };
  const span = (side) => (side - 2 * MARGIN) * view.zoom;
  const toX = (place) => view.width / 2 + (place / data.grid - view.x) * span(view.width);
  const toY = (place) => view.height / 2 - (place / data.grid - view.y) * span(view.height);
  const isDimmed = (number) => view.focus !== null && view.focus !== number;

  function disc(left, top, radius, color) {
    context.fillStyle = color;
    context.beginPath();
    context.arc(left, top, radius, 0, 2 * Math.PI);
    context.fill();
  }

  function drawRows() {
    const room = Math.sqrt((view.width * view.height * view.zoom) / x.length);
    const radius = Math.min(Math.max(room / 6, 0.6), 5);
    for (const { number, color } of placed) {
      context.globalAlpha = isDimmed(number) ? 0.06 : 0.7;
      context.fillStyle = color;
      for (const row of members.get(number)) {
        const [left, top] = [toX(x[row]), toY(y[row])];
        if (left < 0 || top < 0 || left > view.width || top > view.height) continue;
        // Squares are far quicker, and look the same when this small.
        if (radius < 1.5) context.fillRect(left - radius, top - radius, 2 * radius, 2 * radius);
        else disc(left, top, radius, color);
      }
    }
  }

  function drawBubbles() {
    const largest = Math.max(...placed.map(({ size }) => size));
    for (const { number, color, center, size } of placed) {
      context.globalAlpha = isDimmed(number) ? 0.06 : 0.35;
      disc(toX(center[0]), toY(center[1]), 12 + 34 * Math.sqrt(size / largest), color);
    }
  }

  function drawNumbers() {
    const radius = placed.length > 30 ? 8 : 11;
    context.globalAlpha = 1;
    context.font = `bold ${radius + 1}px Arial, sans-serif`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    for (const { number, color, ink, center } of placed.slice().reverse()) {
      if (isDimmed(number)) continue;
      const [left, top] = [toX(center[0]), toY(center[1])];
      disc(left, top, radius + 2, "#fff");
      disc(left, top, radius, color);
      context.fillStyle = ink;
      context.fillText(number, left, top + 0.5);
    }
  }

  function draw() {
    view.width = canvas.clientWidth;
    view.height = canvas.clientHeight;
    canvas.width = view.width * devicePixelRatio;
    canvas.height = view.height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    if (x.length) drawRows();
    else drawBubbles();
    drawNumbers();
  }

  let frame = 0;
  function update(changes) {
    Object.assign(view, changes);
    const edge = 0.5 / view.zoom;
    view.x = Math.min(Math.max(view.x, edge), 1 - edge);
    view.y = Math.min(Math.max(view.y, edge), 1 - edge);
    canvas.classList.toggle("zoomed", view.zoom > 1);
    tooltip.hidden = true;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  function nearest({ offsetX, offsetY }) {
    let best = null;
    let reach = x.length ? 14 ** 2 : 46 ** 2;
    function consider(placeX, placeY, number, row) {
      const distance = (toX(placeX) - offsetX) ** 2 + (toY(placeY) - offsetY) ** 2;
      if (distance < reach) [best, reach] = [{ number, row }, distance];
    }
    for (const { number, center } of placed) {
      if (!x.length) consider(...center, number);
      for (const row of members.get(number)) consider(x[row], y[row], number, row);
    }
    return best;
  }

  function describe(event) {
    const hit = nearest(event);
    tooltip.hidden = !hit;
    if (!hit) return;
    const text = data.rows.text?.[hit.row] ?? "";
    tooltip.replaceChildren(
      element("b", "", `${hit.number} · ${clusters.get(hit.number).name}`),
      text.length > 240 ? `${text.slice(0, 240)}…` : text,
    );
    const left = Math.min(event.offsetX + 12, view.width - tooltip.offsetWidth);
    tooltip.style.left = `${Math.max(left, 0)}px`;
    tooltip.style.top = `${event.offsetY + 16}px`;
  }

  const shifted = (right, down) => ({
    x: view.x + right / span(view.width),
    y: view.y - down / span(view.height),
  });
  const zoomed = (factor) => ({ zoom: Math.min(Math.max(view.zoom * factor, 1), MAX_ZOOM) });
  let pointer = null;
  canvas.onpointerdown = (event) => describe((pointer = event));
  canvas.onpointermove = (event) => {
    if (event.buttons && pointer && view.zoom > 1) {
      update(shifted(pointer.clientX - event.clientX, pointer.clientY - event.clientY));
    } else describe(event);
    pointer = event;
  };
  canvas.onpointerleave = (event) => (tooltip.hidden ||= event.pointerType === "mouse");
  canvas.ondblclick = ({ offsetX, offsetY }) =>
    update({ ...shifted(offsetX - view.width / 2, offsetY - view.height / 2), ...zoomed(2) });
  byId("zoom-in").onclick = () => update(zoomed(2));
  byId("zoom-out").onclick = () => update(zoomed(0.5));
  for (const link of document.querySelectorAll(".sizes a")) {
    link.onmouseenter = link.onfocus = () => update({ focus: Number(link.dataset.cluster) });
    link.onmouseleave = link.onblur = () => update({ focus: null });
  }
  new ResizeObserver(draw).observe(canvas);
}

function setUpSearch() {
  const PAGE_ROWS = 15;
  const { number, name, text, cluster, confidence, label } = data.rows;
  const [query, filter, order] = ["query", "filter", "order"].map(byId);
  const fold = (words) => words.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const escape = (words) => words.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  let folded = null;
  let hits = [];
  let page = 0;

  // One pattern per typed word, to match anywhere; what is in quotes must match as whole words.
  function patterns(typed) {
    return [...typed.matchAll(/"([^"]+)"|[^\s"]+/g)].map(([word, quoted]) =>
      quoted ? `(?<![\\p{L}\\p{N}_])${escape(quoted)}(?![\\p{L}\\p{N}_])` : escape(word),
    );
  }

  function highlight(content) {
    const words = patterns(query.value);
    if (!words.length) return [content];
    const parts = content.split(new RegExp(`(${words.join("|")})`, "iu"));
    return parts.map((part, index) => (index % 2 ? element("mark", "", part) : part));
  }

  function tableRow(row) {
    const own = clusters.get(cluster[row]);
    const content = element("td", "", ...highlight(text[row]));
    content.dir = "auto";
    const chip = element("span", `chip c${own.number}`, own.number);
    const home = element("td", "clip", chip, element("span", "wide-only", own.name));
    home.title = own.name;
    return element(
      "tr",
      "",
      element("td", "", ...highlight(name ? name[row] : count(number[row]))),
      content,
      ...(label ? [element("td", "wide-only", ...highlight(label[row]))] : []),
      home,
      element("td", "number", own.number < 0 ? "" : `${confidence[row]}%`),
    );
  }

  function showPage(wanted) {
    page = wanted;
    const nPages = Math.max(Math.ceil(hits.length / PAGE_ROWS), 1);
    const shown = hits.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    byId("hits").replaceChildren(...shown.map(tableRow));
    byId("found").textContent = `${count(hits.length)} of ${count(text.length)} ${data.unit}s`;
    byId("page").textContent = `Page ${count(page + 1)} of ${count(nPages)}`;
    byId("previous").disabled = page === 0;
    byId("next").disabled = page === nPages - 1;
  }

  function search() {
    const words = patterns(fold(query.value)).map((pattern) => new RegExp(pattern, "u"));
    if (words.length) {
      folded ??= text.map((own, row) => fold(`${own} ${name?.[row] ?? ""} ${label?.[row] ?? ""}`));
    }
    const wanted = filter.value === "" ? null : Number(filter.value);
    hits = [...text.keys()].filter(
      (row) =>
        (wanted === null || cluster[row] === wanted) &&
        words.every((word) => word.test(folded[row])),
    );
    const direction = Number(order.value);
    if (direction) hits.sort((a, b) => direction * (confidence[a] - confidence[b]));
    showPage(0);
  }

  query.oninput = filter.onchange = order.onchange = search;
  byId("previous").onclick = () => showPage(page - 1);
  byId("next").onclick = () => showPage(page + 1);
  for (const button of document.querySelectorAll(".card button")) {
    button.onclick = () => {
      query.value = button.dataset.query ?? "";
      filter.value = button.closest(".card").dataset.cluster;
      search();
      byId("search").scrollIntoView();
    };
  }
  search();
}

setUpMap();
if (data.rows.text) setUpSearch();
