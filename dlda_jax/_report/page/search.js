function setUpSearch(markOnMap) {
  const PAGE_ROWS = 15;
  const { cluster, confidence, label, group, theme, oddness, missing } = data.rows;
  const parse = setUpQueries();
  const controls = [...document.querySelectorAll(".filters .control")];
  const value = (id) => byId(id)?.value ?? "";
  const every = [...cluster.keys()];
  const isOutlier = (row) => oddness?.[row] < data.n_outliers;
  const ORDERS = {
    sure: (a, b) => confidence[b] - confidence[a],
    unsure: (a, b) => confidence[a] - confidence[b],
    unusual: (a, b) => oddness[a] - oddness[b],
  };
  let [query, hits, page, isNarrowed] = [null, [], 0, false];
  const links = document.querySelectorAll("main [data-show], #locate");

  function cell(className, heading, ...children) {
    const node = element("td", className, ...children);
    node.dataset.heading = heading;
    return node;
  }

  function tableRow(row) {
    const own = clusters.get(cluster[row]);
    const content = element("td", "content", ...query.highlight(rowText(row)));
    content.dir = "auto";
    if (isOutlier(row)) content.append(element("small", "", "Fits no cluster"));
    for (const { remarks } of Object.values(data.marks)) {
      if (row in remarks) content.append(element("small", "", remarks[row]));
    }
    if (missing?.[row].length) {
      const skipped = missing[row].map((item) => data.features.items[item]);
      content.append(element("small", "", `Missing: ${skipped.join(", ")}`));
    }
    return element(
      "tr",
      "",
      cell("", "Row", rowName(row)),
      content,
      ...(label ? [cell("", "Label", data.labels[label[row]] ?? "")] : []),
      cell("home", "Cluster", chip(own.number), element("bdi", "", own.name)),
      cell("number", "Confidence", own.number < 0 ? "" : percent(confidence[row], 1000)),
    );
  }

  // Browsers differ in which controls they restore, so the page keeps them in its history entry.
  const values = () => Object.fromEntries(controls.map((control) => [control.id, control.value]));
  const remember = (more) => history.replaceState({ page, values: values(), ...more }, "");

  // A jump gets an entry of its own, so that Back returns to the `link` that it came from.
  function leave(link) {
    remember({ link: [...links].indexOf(link), top: link.getBoundingClientRect().top });
    history.pushState(null, "");
  }

  function restore({ values: wanted, page: wantedPage, link, top }) {
    set(wanted ?? {});
    search(wantedPage);
    const from = links[link];
    if (!from) return;
    requestAnimationFrame(() => {
      (from.querySelector("button") ?? from).focus({ preventScroll: true });
      // The results may have another height by now, which moves all that lies below them.
      scrollBy(0, from.getBoundingClientRect().top - top);
    });
  }

  function showPage(wanted) {
    const nPages = Math.max(Math.ceil(hits.length / PAGE_ROWS), 1);
    page = Math.min(wanted, nPages - 1);
    const shown = hits.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    byId("hits").replaceChildren(...shown.map(tableRow));
    byId("page").textContent = `Page ${count(page + 1)} of ${count(nPages)}`;
    byId("previous").disabled = page === 0;
    byId("next").disabled = page === nPages - 1;
    remember();
  }

  // Each filter but the cluster's, as its test and the words that describe it.
  function filters() {
    function coded(id, codes, words) {
      if (!value(id)) return null;
      const code = Number(value(id));
      return [(row) => codes[row] === code, ` ${words} “${byId(id).selectedOptions[0].text}”`];
    }
    const mark = data.marks[value("fit")];
    return [
      coded("theme", theme, "of the theme"),
      coded("label", label, "labelled"),
      coded("group", group, "in"),
      value("fit") === "outliers" && [isOutlier, " that fit no cluster"],
      mark && [(row) => row in mark.remarks, ` ${mark.phrase}`],
    ].filter(Boolean);
  }

  function describe(pool, where, nElsewhere) {
    const total = query.isEmpty ? "" : `${count(hits.length)} of `;
    const sentences = [`${total}${plural(pool.length)}${where}`];
    const nSkipped = missing ? pool.filter(query.skips).length : 0;
    const nAnswered = pool.length - nSkipped;
    if (nSkipped && nAnswered) {
      sentences.push(
        `That is ${percent(hits.length, nAnswered)} of the ${count(nAnswered)} that answered; ` +
          `the answer is missing in ${count(nSkipped)}`,
      );
    } else if (nSkipped) sentences.push("The answer is missing in all");
    if (nElsewhere) {
      sentences.push(`${count(nElsewhere)} ${nElsewhere === 1 ? "lies" : "lie"} in other clusters`);
    }
    const nMore = pool.filter(query.isUncounted).length;
    if (nMore) {
      sentences.push(`In ${count(nMore)} more the model reads it otherwise, as after “not”; quotes find those too`);
    }
    return sentences.join(". ") + (sentences.length > 1 ? "." : "");
  }

  function showCounts(matches) {
    const counts = new Map(data.clusters.map((own) => [own.number, 0]));
    for (const row of matches ?? []) counts.set(cluster[row], counts.get(cluster[row]) + 1);
    function button(wanted, title, ...children) {
      const node = element("button", "control", ...children);
      Object.assign(node.dataset, { show: "within", cluster: wanted });
      node.title = title;
      node.setAttribute("aria-pressed", value("cluster") === String(wanted));
      return node;
    }
    const buttons = [...counts]
      .filter(([, n]) => n)
      .sort((a, b) => b[1] - a[1])
      .map(([own, n]) => button(own, clusters.get(own).name, chip(own), ` ${count(n)}`));
    const all = button("", "", `All clusters ${count(matches?.length ?? 0)}`);
    byId("counts").replaceChildren(...(buttons.length ? [all, ...buttons] : []));
    byId("by-cluster").hidden = !buttons.length && !isNarrowed;
    byId("locate").hidden = !hits.length;
    for (const link of document.querySelectorAll("#sizes a")) {
      const n = counts.get(Number(link.dataset.cluster));
      link.querySelector("mark").textContent = n ? `${count(n)} found` : "";
    }
  }

  function showOnMap() {
    const nLeftOut = hits.length - markOnMap(isNarrowed ? hits : null);
    byId("marked").hidden = !isNarrowed;
    byId("marked-count").textContent =
      `The search found ${plural(hits.length)}` +
      (nLeftOut > 0 ? `, of which ${count(nLeftOut)} cannot be placed on the map.` : ".");
  }

  function search(wantedPage = 0) {
    query = parse(value("query"));
    const narrowing = filters();
    const pool = narrowing.reduce((rows, [test]) => rows.filter(test), every);
    const matches = query.isEmpty ? pool : pool.filter(query.test);
    const isSearch = !query.isEmpty || narrowing.length > 0;
    const wanted = value("cluster");
    const inCluster = (row) => wanted === "" || cluster[row] === Number(wanted);
    hits = matches.filter(inCluster);
    isNarrowed = isSearch || wanted !== "";
    if (value("order")) hits.sort(ORDERS[value("order")]);
    else hits.sort((a, b) => query.names(b) - query.names(a));
    const where = (wanted && ` in cluster ${wanted}`) + narrowing.map(([, words]) => words).join("");
    const nElsewhere = isSearch ? matches.length - hits.length : 0;
    byId("found").textContent = describe(pool.filter(inCluster), where, nElsewhere);
    showCounts(isSearch ? matches : null);
    showOnMap();
    showPage(wantedPage);
  }

  function goTo(shown, focused) {
    focused.focus({ preventScroll: true });
    shown.scrollIntoView();
  }

  function set(values) {
    for (const control of controls) control.value = values[control.id] ?? "";
  }

  // Anything with data-show sets the controls that its other data attributes name. In a table, a
  // cell adds the cluster of its column.
  document.addEventListener("click", ({ target }) => {
    const link = target.closest("[data-show]");
    if (!link) return;
    if (link.dataset.show === "within") byId("cluster").value = link.dataset.cluster;
    else {
      const column = target.closest("table")?.rows[0].cells[target.closest("td, th")?.cellIndex];
      leave(link);
      set({ ...link.dataset, ...column?.dataset });
    }
    search();
    goTo(byId("search"), byId("found"));
  });
  byId("locate").onclick = ({ target }) => {
    leave(target);
    remember();
    showOnMap();
    goTo(byId("map-panel"), byId("map"));
  };
  byId("unmark").onclick = () => {
    set({});
    search();
    byId("map").focus();
  };
  for (const control of controls) {
    control.addEventListener(control.id === "query" ? "input" : "change", () => search());
  }
  for (const [id, step] of Object.entries({ previous: -1, next: 1 })) {
    byId(id).onclick = () => {
      showPage(page + step);
      goTo(byId("results"), byId("results"));
    };
  }
  // A link within the page makes an entry without a state.
  addEventListener("popstate", ({ state }) => (state ? restore(state) : remember()));
  restore(history.state ?? {});
}

const markOnMap = setUpMap();
if (data.rows.number) setUpSearch(markOnMap);
