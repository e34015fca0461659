// Draws the map. Returns a function that shows the rows found by a search, or all for null.
function setUpMap() {
  const MARGIN = data.rows.x.length ? 22 : 48;
  const MAX_ZOOM = 32;
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const canvas = byId("map");
  const context = canvas.getContext("2d");
  const tooltip = byId("tooltip");
  const placed = data.clusters.filter(({ center }) => center);
  const hasRows = data.rows.x.length > 0;
  // Without rows, each cluster is one point.
  const { x, y, cluster } = hasRows
    ? data.rows
    : {
        x: placed.map(({ center }) => center[0]),
        y: placed.map(({ center }) => center[1]),
        cluster: placed.map(({ number }) => number),
      };
  const points = [...x.keys()].filter((point) => x[point] !== null);
  const view = { zoom: 1, x: 0.5, y: 0.5, width: 0, height: 0, focus: null, cursor: null, pinned: null };
  let found = null;
  const span = (side) => (side - 2 * MARGIN) * view.zoom;
  const toX = (place) => view.width / 2 + (place / data.grid - view.x) * span(view.width);
  const toY = (place) => view.height / 2 - (place / data.grid - view.y) * span(view.height);
  const isDimmed = (number) => view.focus !== null && view.focus !== number;

  function byCluster(list) {
    const members = new Map(data.clusters.map(({ number }) => [number, []]));
    for (const point of list) members.get(cluster[point]).push(point);
    return members;
  }
  const members = byCluster(points);

  function disc(left, top, radius, color) {
    context.fillStyle = color;
    context.beginPath();
    context.arc(left, top, radius, 0, 2 * Math.PI);
    context.fill();
  }

  function drawRows(groups, nRows, alpha) {
    const room = Math.sqrt((view.width * view.height * view.zoom) / nRows);
    const radius = Math.min(Math.max(room / 6, 0.6), 5);
    for (const { number, color } of placed) {
      context.globalAlpha = isDimmed(number) ? 0.06 : alpha;
      context.fillStyle = color;
      for (const row of groups.get(number)) {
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

  // The largest clusters choose their places first, and a label that finds none is left out.
  function placeLabels() {
    const HEIGHT = 20;
    const weight = ({ number, size }) => (found ? found.members.get(number).length : size);
    const shown = placed.filter((own) => !isDimmed(own.number) && weight(own));
    const steps = found ? [-1, 1, -2, 2, -3, 3] : [0, -1, 1];
    // A label keeps off the dots that were looked for, while they are few enough to be missed.
    const dots = found?.points.length < 500 ? found.points.map((own) => [toX(x[own]), toY(y[own])]) : [];
    const nHidden = ({ left, right, top }) =>
      dots.filter(([across, down]) => across > left - 3 && across < right + 3 && Math.abs(down - top - 10) < 13).length;
    const taken = [];
    const isFree = (box) =>
      box.left >= 0 && box.right <= view.width && box.top >= 0 && box.top + HEIGHT <= view.height &&
      taken.every(
        ({ left, right, top }) =>
          box.left > right + 3 || box.right < left - 3 || Math.abs(box.top - top) > HEIGHT + 3,
      );
    const labels = shown.sort((a, b) => weight(b) - weight(a)).flatMap((own) => {
      const text = found ? `${own.number}: ${count(weight(own))} found` : String(own.number);
      const width = Math.max(7 * text.length + 6, HEIGHT);
      const [middle, line] = [toX(own.center[0]), toY(own.center[1])];
      if (middle < 0 || middle > view.width) return [];
      const left = Math.min(Math.max(middle - width / 2, 0), view.width - width);
      const box = steps
        .map((step) => ({ left, right: left + width, top: line + step * (HEIGHT + 4) - HEIGHT / 2 }))
        .filter(isFree)
        .sort((a, b) => nHidden(a) - nHidden(b))[0];
      if (!box) return [];
      taken.push(box);
      const label = element("span", `chip c${own.number}`, text);
      Object.assign(label.style, { left: `${left}px`, top: `${box.top}px`, width: `${width}px` });
      return label;
    });
    byId("map-labels").replaceChildren(...labels);
  }

  function draw() {
    view.width = canvas.clientWidth;
    view.height = canvas.clientHeight;
    canvas.width = view.width * devicePixelRatio;
    canvas.height = view.height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    if (hasRows) drawRows(members, points.length, found ? 0.08 : 0.7);
    else drawBubbles();
    if (found) drawRows(found.members, found.points.length, 0.9);
    placeLabels();
    if (view.cursor === null) return;
    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.beginPath();
    context.arc(toX(x[view.cursor]), toY(y[view.cursor]), hasRows ? 8 : 16, 0, 2 * Math.PI);
    context.stroke();
  }

  let frame = 0;
  function update(changes) {
    Object.assign(view, { pinned: null }, changes);
    const edge = 0.5 / view.zoom;
    view.x = Math.min(Math.max(view.x, edge), 1 - edge);
    view.y = Math.min(Math.max(view.y, edge), 1 - edge);
    canvas.classList.toggle("zoomed", view.zoom > 1);
    describe(view.cursor);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  // The point with the lowest finite cost, given its offset in pixels. A search narrows the choice.
  function cheapest(left, top, cost) {
    let [best, lowest] = [null, Infinity];
    for (const point of found?.points ?? points) {
      const own = cost(toX(x[point]) - left, toY(y[point]) - top, point);
      if (own < lowest) [best, lowest] = [point, own];
    }
    return best;
  }

  // What was clicked stays, in full, whatever is pointed at meanwhile.
  function pin(point) {
    view.pinned = data.rows.number ? point : null;
    describe(point);
  }

  function describe(pointed) {
    const point = view.pinned ?? pointed;
    const isPinned = tooltip.classList.toggle("pinned", view.pinned !== null);
    tooltip.hidden = point === null;
    if (point === null) return;
    const whole = hasRows ? rowText(point) : "";
    const start = whole.match(/^[^]{0,240}/u)[0];
    const text = isPinned || start === whole ? whole : `${start}… Click or press Enter to read all.`;
    tooltip.replaceChildren(
      element("b", "", `${cluster[point]} · ${clusters.get(cluster[point]).name}`),
      Object.assign(element("p", "", text), { dir: "auto" }),
      isPinned ? element("small", "", `Row ${rowName(point)}`) : "",
    );
    tooltip.style.left = 0; // or its width would depend on where it last stood
    const left = Math.min(toX(x[point]) + 12, view.width - tooltip.offsetWidth);
    tooltip.style.left = `${Math.max(left, 0)}px`;
    tooltip.style.top = `${toY(y[point]) + 16}px`;
  }

  function pointUnder({ offsetX, offsetY }) {
    const reach = (hasRows ? 14 : 46) ** 2;
    const cost = (right, down) => right ** 2 + down ** 2;
    return cheapest(offsetX, offsetY, (r, d) => (cost(r, d) < reach ? cost(r, d) : Infinity));
  }

  function moveCursor(cursor) {
    if (cursor !== null) update({ cursor, x: x[cursor] / data.grid, y: y[cursor] / data.grid });
  }

  function step([across, along]) {
    if (view.cursor === null) return nextCluster(1);
    return cheapest(toX(x[view.cursor]), toY(y[view.cursor]), (right, down) => {
      const ahead = right * across + down * along;
      return ahead > 6 ? ahead + 2 * Math.abs(right * along + down * across) : Infinity;
    });
  }

  function nextCluster(direction) {
    const held = placed.filter(({ number }) => (found?.members ?? members).get(number).length);
    if (!held.length) return null;
    const now = held.findIndex(({ number }) => number === cluster[view.cursor]);
    const { number, center } = held.at(now < 0 ? 0 : (now + direction) % held.length);
    return cheapest(toX(center[0]), toY(center[1]), (right, down, point) =>
      cluster[point] === number ? Math.hypot(right, down) : Infinity,
    );
  }

  const shifted = (right, down) => ({
    x: view.x + right / span(view.width),
    y: view.y - down / span(view.height),
  });
  const zoomed = (factor) => ({ zoom: Math.min(Math.max(view.zoom * factor, 1), MAX_ZOOM) });
  let pointer = null;
  canvas.onpointerdown = (event) => describe(pointUnder((pointer = event)));
  document.addEventListener("click", (event) => {
    if (!tooltip.contains(event.target)) pin(event.target === canvas ? pointUnder(event) : null);
  });
  canvas.onpointermove = (event) => {
    if (event.buttons && pointer && view.zoom > 1) {
      const drag = shifted(pointer.clientX - event.clientX, pointer.clientY - event.clientY);
      update({ ...drag, cursor: null });
    } else describe(pointUnder(event));
    pointer = event;
  };
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && describe(view.cursor);
  canvas.ondblclick = ({ offsetX, offsetY }) =>
    update({ ...shifted(offsetX - view.width / 2, offsetY - view.height / 2), ...zoomed(2) });
  canvas.onblur = () => update({ cursor: null, pinned: view.pinned });
  canvas.onkeydown = (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS && event.shiftKey) {
      update({ ...shifted(...ARROWS[key].map((unit) => 60 * unit)), cursor: null });
    } else if (key in ARROWS) moveCursor(step(ARROWS[key]));
    else if (key === "Enter") pin(view.cursor);
    else if (key === "PageDown" || key === "PageUp") moveCursor(nextCluster(key === "PageUp" ? -1 : 1));
    else if (["+", "=", "-"].includes(key)) {
      update(zoomed(key === "-" ? 0.5 : 2));
      moveCursor(view.cursor);
    } else if (key === "Escape") update({ cursor: null, zoom: 1 });
    else return;
    event.preventDefault();
  };
  byId("zoom-in").onclick = () => update(zoomed(2));
  byId("zoom-out").onclick = () => update(zoomed(0.5));
  for (const link of document.querySelectorAll("#sizes a")) {
    link.onmouseenter = link.onfocus = () => update({ focus: Number(link.dataset.cluster) });
    link.onmouseleave = link.onblur = () => update({ focus: null });
  }
  new ResizeObserver(draw).observe(canvas);

  return (rows) => {
    const onMap = rows?.filter((row) => x[row] !== null);
    found = rows && { points: onMap, members: byCluster(onMap) };
    update({ cursor: null, focus: null, zoom: 1 });
    return onMap?.length;
  };
}
