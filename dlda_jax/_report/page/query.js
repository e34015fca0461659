// What a typed query means. Returns a function from the query to its test of a row.
function setUpQueries() {
  const { text, name, number, has, missing } = data.rows;
  const { names, items, item, amounts } = data.features;
  const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}";
  const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
  const IS_LETTER = RegExp(LETTER, "u");
  const GAP = "\\s,;、。，()[\\]";
  const QUOTES = '"“”„‟«»「」';
  const WORD_END = RegExp(`(?=[.:?!]*(?:[${GAP}${QUOTES}]|$))`, "g");
  // Single quotes are also apostrophes, so they close a phrase only at the end of a word.
  const PHRASE = RegExp(
    `^[${QUOTES}]([^${QUOTES}]*)[${QUOTES}]|^['‘‚](.*?)['’‘](?![\\p{L}\\p{N}])`,
    "u",
  );
  // Punctuation parts words, except within a number or a word such as c++ or node.js.
  const WORD = RegExp(`^(?:\\d,(?=\\d)|[^${GAP}${QUOTES}])+`);
  // In a text "not" is a word like any other, and often the one that matters.
  const NOT = text ? /^[-−](?=[^\s\d-])/ : /^(?:[-−](?=\S)|not\s+(?=\S))/i;
  const escape = (words) => words.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const fold = (words) =>
    words
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[\u0300-\u036f\p{Default_Ignorable_Code_Point}]/gu, "")
      .normalize("NFC")
      .replace(/[‘’]/g, "'")
      .replaceAll("ς", "σ")
      .replaceAll("ß", "ss")
      .replaceAll("ı", "i");
  const loosely = (words) => fold(words).replace(/[\s_=:]+/g, " ").trim();
  let folded = null;

  // Finds a name as it is written, or else without regard to case, accents, _ and =.
  function finder(list) {
    const exact = new Map(list.map((own, at) => [own, at]));
    let loose = null;
    return (typed) => {
      loose ??= new Map(list.map((own, at) => [loosely(own), at]).filter(([own]) => own));
      return exact.get(typed) ?? loose.get(loosely(typed));
    };
  }
  const [findFeature, findItem] = [finder(names), finder(items)];

  // A script without spaces has no edges of words to ask for.
  const edge = (look, letter) => (IS_LETTER.test(letter) ? `(?${look}${LETTER})` : "");
  const starting = (words) =>
    edge("<!", [...words][0]) + escape(words).replace(/[\s_=]+/g, "[\\s_=]+");
  const whole = (words, ending = "") => starting(words) + ending + edge("!", [...words].at(-1));

  const isMissing = (row, own) => missing?.[row].includes(own) ?? false;

  // Each part of a query has a `test`, perhaps a `pattern` to highlight, and the `item` it is about.
  function having(features, pattern) {
    const about = new Set(features.map((feature) => item?.[feature]));
    const wanted = new Set(features);
    return {
      features,
      pattern,
      item: about.size === 1 ? [...about][0] : undefined,
      test: (row) => has[row].some((feature) => wanted.has(feature)),
    };
  }

  function matching(pattern) {
    const wanted = RegExp(pattern, "u");
    folded ??= (text ?? names).map(fold);
    if (text) return { pattern, test: (row) => wanted.test(folded[row]) };
    return having([...names.keys()].filter((feature) => wanted.test(folded[feature])), pattern);
  }

  function comparing(place, sign, limit) {
    const holds = (number) =>
      number !== null &&
      (number === limit ? /[=≤≥]/ : number < limit ? /[<≤]/ : /[>≥]/).test(sign);
    return {
      item: amounts[place],
      pattern: whole(fold(items[amounts[place]])),
      test: (row) => holds(data.rows.amounts[row][place]),
    };
  }

  // Who gave no answer has not said no.
  const negated = ({ test, item: own, isAboutGaps }) => ({
    item: isAboutGaps ? undefined : own,
    test: (row) => !test(row) && !isMissing(row, own),
  });

  function known(typed) {
    const feature = findFeature(typed);
    if (feature !== undefined) {
      const isAmount = amounts?.includes(item[feature]);
      const shown = fold(isAmount ? items[item[feature]] : names[feature]).trim();
      const part = having([feature], shown && whole(shown, text ? "\\p{L}{0,3}?" : ""));
      if (!text || !shown) return part;
      // The model does not count a word that is negated, or stands in a signature.
      const spelled = matching(whole(shown));
      return { ...part, counted: part.test, test: (row) => part.test(row) || spelled.test(row) };
    }
    const [, left, sign, right] = typed.match(/^(.+?)\s*([<>]=?|[=≤≥])\s*(-?[\d.]+)$/) ?? [];
    const place = left && amounts ? amounts.indexOf(findItem(left)) : -1;
    if (place >= 0) return comparing(place, sign, Number(right));
    const skipped = findItem(typed.match(/^(.+?)[\s=]+(?:is )?missing$/i)?.[1] ?? "");
    return skipped === undefined ? null : { isAboutGaps: true, test: (row) => isMissing(row, skipped) };
  }

  // Each reader gives the part that `typed` begins with and its length, or nothing.
  // A name may hold any punctuation, so the longest that is known wins.
  function readName(typed) {
    for (const { index } of [...typed.matchAll(WORD_END)].reverse()) {
      const part = index && known(typed.slice(0, index));
      if (part) return [part, index];
    }
  }

  function readPhrase(typed) {
    const [all, double, single] = typed.match(PHRASE) ?? [];
    const words = (double ?? single ?? "").trim();
    if (!fold(words)) return;
    return [(!text && known(words)) || matching(whole(fold(words))), all.length];
  }

  function readWord(typed) {
    const [all] = typed.match(WORD) ?? [""];
    const word = fold(all).replace(/^['¿¡*]+|['.:?!*]+$/g, "");
    if (!word) return;
    const part = matching(all.startsWith("*") ? escape(word) : starting(word));
    return [{ ...part, isWord: true }, all.length];
  }

  function readNegation(typed) {
    const [sign] = typed.match(NOT) ?? [];
    if (!sign) return;
    const rest = typed.slice(sign.length);
    const [part, length] = readAny(rest) ?? readAny(rest.slice(1), 1) ?? [];
    return part && [negated(part), sign.length + length];
  }

  function readAny(typed, skipped = 0) {
    const found = readName(typed) ?? readNegation(typed) ?? readPhrase(typed) ?? readWord(typed);
    return found && [found[0], found[1] + skipped];
  }

  function parse(typed) {
    const parts = [];
    for (let at = 0; at < typed.length; ) {
      const [part, length] = (/\S/.test(typed[at]) && readAny(typed.slice(at))) || [null, 1];
      // Words that follow each other are of one feature's name, if any feature has them all.
      const last = part?.isWord && parts.at(-1)?.isWord && !/[,;]\s*$/.test(typed.slice(0, at));
      const shared = last && parts.at(-1).features?.filter((own) => part.features.includes(own));
      if (shared?.length) {
        parts.push({ ...having(shared, `${parts.pop().pattern}|${part.pattern}`), isWord: true });
      } else if (part) parts.push(part);
      at += length;
    }
    return parts;
  }

  const idsAreNumbers = name?.some((own) => /^\d+$/.test(own));

  // Whether a row is the one that `typed` names, as "T-1042", "#17" or "row 1,024" do.
  function naming(typed) {
    const bare = typed.replace(/^(?:#|row\s+)/i, "");
    const digits = /^[\d,]+$/.test(bare) ? bare.replaceAll(",", "") : "";
    const wanted = new Set([typed, bare, digits].filter(Boolean).map((own) => own.toLowerCase()));
    return (row) =>
      wanted.has(name?.[row].toLowerCase()) || (!idsAreNumbers && number[row] === Number(digits));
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
    const parts = parse(typed);
    const isNamed = naming(typed);
    // What is only punctuation, such as ":)" or "???", is looked for as it stands.
    if (!parts.length && fold(typed)) parts.push(matching(escape(fold(typed))));
    const marked = parts.map(({ pattern }) => pattern).filter(Boolean);
    const only = parts.length === 1 ? parts[0].item : undefined;
    const holdsAll = (row) => parts.every(({ test }) => test(row));
    // A cluster's word on its own must give the number that the heat map has.
    const counted = parts.length === 1 ? parts[0].counted : undefined;
    return {
      isEmpty: !parts.length,
      names: isNamed,
      test: (row) => (counted ?? holdsAll)(row) || isNamed(row),
      isUncounted: (row) => counted && !counted(row) && holdsAll(row),
      // Of a query about one item: whether a row gave no answer to it.
      skips: (row) => isMissing(row, only),
      highlight: (content) => highlight(content, marked),
    };
  };
}
