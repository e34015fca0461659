// What a typed query means. Returns a function from the query to its test of a row.
function setUpQueries() {
  const { text, name, has, missing } = data.rows;
  const { names, items, item } = data.features;
  const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}";
  const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}_]`;
  const escape = (words) => words.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const fold = (words) =>
    words
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[\u0300-\u036f]/g, "")
      .normalize("NFC")
      .replace(/[“”„‟«»「」]/g, '"')
      .replace(/[‘’]/g, "'")
      .replaceAll("ς", "σ")
      .replaceAll("ı", "i");
  let folded = null;

  // A script without spaces has no edges of words to ask for.
  function whole(words, ending = "") {
    const edge = (look, letter) => (RegExp(LETTER, "u").test(letter) ? `(?${look}${LETTER})` : "");
    const letters = [...words];
    const middle = escape(words).replace(/\s+/g, "\\s+");
    return edge("<!", letters[0]) + middle + ending + edge("!", letters.at(-1));
  }

  // Punctuation parts words, except within a number or a word such as c++ or node.js.
  function patterns(typed) {
    const parts = fold(typed).matchAll(/"([^"]*)"|(?:\d,(?=\d)|[^\s",;、。])+/g);
    return [...parts].flatMap(([word, quoted]) => {
      if (quoted !== undefined) return quoted.trim() ? whole(quoted.trim()) : [];
      return escape(word.replace(/^['(¿¡]+|[').:?!]+$/g, "") || word);
    });
  }

  const isMissing = (row, own) => missing?.[row].includes(own) ?? false;
  const having = (feature) => ({ feature, item: item?.[feature], test: (row) => has[row].includes(feature) });

  function term(inside) {
    if (names.includes(inside)) return having(names.indexOf(inside));
    const lacked = inside.startsWith("not ") ? names.indexOf(inside.slice(4)) : -1;
    if (lacked >= 0) {
      const own = item?.[lacked];
      return { item: own, test: (row) => !has[row].includes(lacked) && !isMissing(row, own) };
    }
    const skipped = inside.endsWith(" missing") ? items.indexOf(inside.slice(0, -8)) : -1;
    return skipped < 0 ? null : { test: (row) => isMissing(row, skipped) };
  }

  // A name may hold brackets of its own, so the longest that is known wins.
  function takeTerms(typed) {
    for (let start = typed.indexOf("["); start >= 0; start = typed.indexOf("[", start + 1)) {
      for (let end = typed.lastIndexOf("]"); end > start; end = typed.lastIndexOf("]", end - 1)) {
        const known = term(typed.slice(start + 1, end));
        if (!known) continue;
        const [terms, rest] = takeTerms(typed.slice(end + 1));
        return [[known, ...terms], `${typed.slice(0, start)} ${rest}`];
      }
    }
    return [[], typed];
  }

  function word(pattern) {
    const wanted = RegExp(pattern, "u");
    folded ??= (text ?? names).map(fold);
    if (text) return { test: (row) => wanted.test(folded[row]) };
    const features = new Set([...names.keys()].filter((feature) => wanted.test(folded[feature])));
    if (features.size === 1) return having(...features);
    return { test: (row) => has[row].some((feature) => features.has(feature)) };
  }

  function highlight(content, marked) {
    if (!marked.length) return [content];
    // Folding changes lengths, so each folded character keeps the place that it came from.
    const starts = [];
    let plain = "";
    for (const { 0: letter, index } of content.matchAll(/[^]/gu)) {
      plain += fold(letter);
      while (starts.length < plain.length) starts.push(index);
    }
    starts.push(content.length);
    const parts = [];
    let done = 0;
    for (const { 0: match, index } of plain.matchAll(RegExp(marked.join("|"), "gu"))) {
      const [start, end] = [starts[index], starts[index + match.length]];
      parts.push(content.slice(done, start), element("mark", "", content.slice(start, end)));
      done = end;
    }
    return [...parts, content.slice(done)];
  }

  return (query) => {
    const typed = query.trim();
    const [terms, rest] = !text && term(typed) ? [[term(typed)], ""] : takeTerms(typed);
    const words = patterns(rest);
    const parts = [...terms, ...words.map(word)];
    const shown = terms.map(({ feature }) => fold(names[feature] ?? "").trim()).filter(Boolean);
    const marked = [...words, ...shown.map((own) => whole(own, text ? "\\p{L}{0,3}?" : ""))];
    const only = parts.length === 1 ? parts[0].item : undefined;
    return {
      isEmpty: !parts.length,
      test: (row) => parts.every(({ test }) => test(row)) || name?.[row] === typed,
      // Of a query about one item: whether a row gave no answer to it.
      skips: (row) => isMissing(row, only),
      highlight: (content) => highlight(content, marked),
    };
  };
}
