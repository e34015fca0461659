function setUpSearch(markOnMap) {
  const PAGE_ROWS = 15;
  const { number, name, cluster, confidence, label, group, oddness, missing } = data.rows;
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
  let [query, hits, page] = [null, [], 0];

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
    if (missing?.[row].length) {
      const skipped = missing[row].map((item) => data.features.items[item]);
      content.append(element("small", "", `Missing: ${skipped.join(", ")}`));
    }
    return element(
      "tr",
      "",
      cell("", "Row", name ? name[row] : count(number[row])),
      content,
      ...(label ? [cell("", "Label", data.labels[label[row]] ?? "")] : []),
      cell("home", "Cluster", chip(own.number), element("bdi", "", own.name)),
      cell("number", "Confidence", own.number < 0 ? "" : `${confidence[row]}%`),
    );
  }

  // Browsers differ in which controls they restore, so the page keeps them in its history entry.
  const remember = () =>
    history.replaceState({ page, values: Object.fromEntries(controls.map((c) => [c.id, c.value])) }, "");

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
    const outliers = value("fit") && [isOutlier, " that fit no cluster"];
    return [coded("label", label, "labelled"), coded("group", group, "in"), outliers].filter(Boolean);
  }

  function percent(part, whole) {
    const rounded = Math.round((100 * part) / whole);
    if (rounded === 100 && part < whole) return ">99%";
    return rounded === 0 && part ? "<1%" : `${rounded}%`;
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
    byId("counts").replaceChildren(all, ...buttons);
    byId("by-cluster").hidden = !buttons.length;
    byId("marked").hidden = !matches;
    byId("marked-count").textContent = `The search found ${plural(matches?.length ?? 0)}.`;
    for (const link of document.querySelectorAll(".sizes a")) {
      const n = counts.get(Number(link.dataset.cluster));
      link.querySelector("mark").textContent = n ? `${count(n)} found` : "";
    }
    markOnMap(matches);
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
    if (value("order")) hits.sort(ORDERS[value("order")]);
    const where = (wanted && ` in cluster ${wanted}`) + narrowing.map(([, words]) => words).join("");
    const nElsewhere = isSearch ? matches.length - hits.length : 0;
    byId("found").textContent = describe(pool.filter(inCluster), where, nElsewhere);
    showCounts(isSearch ? matches : null);
    showPage(wantedPage);
  }

  function goTo(shown, focused) {
    focused.focus({ preventScroll: true });
    shown.scrollIntoView();
  }

  function set(values) {
    for (const control of controls) control.value = values[control.id] ?? "";
  }

  // Anything with data-show sets the controls that its other data attributes name.
  document.addEventListener("click", ({ target }) => {
    const asked = target.closest("[data-show]")?.dataset;
    if (!asked) return;
    if (asked.show === "within") byId("cluster").value = asked.cluster;
    else set(asked);
    search();
    goTo(byId("search"), byId("found"));
  });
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
  addEventListener("hashchange", remember);
  set(history.state?.values ?? {});
  search(history.state?.page);
}

const markOnMap = setUpMap();
if (data.rows.number) setUpSearch(markOnMap);
