// The review page. Whatever comes from a document or the KB is only ever set as text.

const $ = (id) => document.getElementById(id);
const state = { queue: [], formats: {}, documents: 0, number: 0, position: -1, options: [], ids: [] };

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function say(message, failed = false) {
  $("status").textContent = message;
  $("status").classList.toggle("failed", failed);
}

async function request(path, body) {
  const headers = { "content-type": "application/json" };
  if (sessionStorage.token) headers.authorization = `Bearer ${sessionStorage.token}`;
  const method = body ? "POST" : "GET";
  const reply = await fetch(`review/${path}`, { method, headers, body: body && JSON.stringify(body) });
  if (reply.status === 401 && (sessionStorage.token = prompt("The server's token:") ?? "")) {
    return request(path, body);
  }
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply;
}

const ask = async (path, body) => (await request(path, body)).json();

// Actions run one after the other, so that a quick key acts on what the one before brought up.
let pending = Promise.resolve();
function act(action) {
  pending = pending.then(action).catch((error) => {
    say(error instanceof TypeError ? "The server cannot be reached. That was not saved." : error.message, true);
  });
}

const level = (confidence) => (confidence >= 0.9 ? "sure" : confidence >= 0.5 ? "unsure" : "doubtful");
const percent = (share) => `${Math.floor(100 * share + 1e-6)}%`;
const isHere = (entry) => entry.document === state.number && entry.position === state.position;

async function loadQueue() {
  const { kb, decided, mentions, ...rest } = await ask("queue");
  Object.assign(state, rest);
  $("kb").textContent = kb;
  $("counts").textContent = `${decided.toLocaleString()} of ${mentions.toLocaleString()} reviewed`;
  Object.assign($("progress"), { max: mentions || 1, value: decided });
}

function drawQueue() {
  $("queue").replaceChildren(...state.queue.map((entry) => {
    const rating = entry.known
      ? element("span", "rating quiet", "seen")
      : element("span", `rating ${level(entry.confidence)}`, percent(entry.confidence));
    const row = element("li", isHere(entry) ? "current" : "",
      element("span", "", entry.text), rating, element("small", "quiet", entry.id));
    row.onclick = () => act(() => show(entry.document, entry.position));
    return row;
  }));
  if (!state.queue.length) $("queue").append(element("li", "quiet", "Nothing is waiting."));
  $("queue").querySelector(".current")?.scrollIntoView({ block: "nearest" });
}

// The text is cut wherever a mention starts or ends. Offsets count code points, not UTF-16 units.
function drawText({ id, text, mentions }) {
  const letters = [...text];
  const spans = mentions.flatMap((mention, at) => mention.spans.map(([start, end]) => ({ start, end, at })));
  const edges = [...new Set([0, letters.length, ...spans.flatMap((span) => [span.start, span.end])])];
  const pieces = document.createDocumentFragment();
  let open = [];
  spans.sort((a, b) => b.start - a.start);
  edges.sort((a, b) => a - b).slice(0, -1).forEach((start, n) => {
    while (spans.at(-1)?.start === start) open.push(spans.pop());
    open = open.filter((span) => span.end > start).sort((a, b) => a.end - a.start - (b.end - b.start));
    const piece = letters.slice(start, edges[n + 1]).join("");
    const span = open.find(({ at }) => at === state.position) ?? open[0];
    pieces.append(span ? marked(piece, mentions[span.at], span.at) : piece);
  });
  $("title").textContent = `${id} (${state.number} of ${state.documents})`;
  $("text").replaceChildren(pieces);
  $("text").querySelector(".current")?.scrollIntoView({ block: "center" });
}

function marked(piece, mention, at) {
  const mark = element("mark", mention.status === "predicted" ? level(mention.confidence) : mention.status ? "reviewed" : "", piece);
  mark.classList.toggle("negated", mention.negated === true);
  mark.classList.toggle("current", at === state.position);
  mark.title = mention.name ?? "No concept";
  mark.dataset.at = at;
  mark.onclick = () => act(() => show(state.number, at));
  return mark;
}

const VOTES = {
  lexical: ({ alias, score }) => `spelled like “${alias}” ${percent(score)}`,
  dense: ({ alias, score }) => `means much like “${alias}” ${percent(score)}`,
  examples: ({ score }) => `the profile's examples ${percent(score)}`,
  memory: ({ alias }) => `linked earlier, for “${alias}”`,
  ranker: ({ score }) => `all the evidence ${percent(score)}`,
};

function votesFor(id, { tools = {}, review } = {}) {
  const votes = Object.entries(tools).flatMap(([tool, { top = [], relation, reason }]) => {
    const place = top.findIndex((vote) => vote.id === id);
    if (place < 0) return [];
    const why = place ? [] : [relation, reason].filter(Boolean);
    return VOTES[tool]?.(top[place]) ?? [`${tool}: choice ${place + 1}`, ...why].join(", ");
  });
  if (review?.ids.includes(id)) votes.unshift(`your decision in ${review.agreeing} document(s)`);
  return element("p", "votes", ...votes.map((vote) => element("span", "", vote)));
}

function drawOptions(options, evidence) {
  state.options = options;
  $("options").replaceChildren(...options.map((concept, n) => {
    const about = [concept.id, concept.species, concept.parents && `under ${concept.parents}`];
    const row = element("li", state.ids.includes(concept.id) ? "chosen" : "",
      element("kbd", "", `${n + 1}`),
      element("p", "", element("strong", "", concept.name), " ", element("small", "quiet", about.filter(Boolean).join(" · "))),
      element("p", "definition", concept.definition || concept.aliases.join("; ")),
      votesFor(concept.id, evidence));
    row.title = [concept.definition, concept.aliases.join("; ")].filter(Boolean).join("\n\n");
    row.onclick = (event) => act(() => (event.shiftKey ? togglePart(n) : pick(n)));
    return row;
  }));
  if (!options.length) $("options").append(element("p", "quiet", "No candidates. Search the KB under another name."));
}

function drawPanel(mention) {
  const { term, species, tools = {} } = mention.evidence ?? {};
  const failures = Object.entries(tools).flatMap(([tool, said]) =>
    said.error ? `${tool} failed: ${said.error}` : said.rejects ? `${tool} finds no concept` : []);
  const facts = [term && term !== mention.text && `read as “${term}”`, mention.type,
    species && `near taxon ${species}`, mention.negated && "negated", ...failures];
  const rating = mention.status === "predicted" && mention.confidence != null
    ? `${percent(mention.confidence)}${mention.calibrated ? "" : ", uncalibrated"}` : mention.status ?? "as given";
  state.ids = mention.ids ?? [];
  $("mention").textContent = mention.text;
  $("facts").textContent = facts.filter(Boolean).join(" · ");
  $("answer").replaceChildren("→ ", element("strong", "", mention.name ?? "No concept"), element("span", "quiet", ` (${rating})`));
  $("repeats-label").textContent = `Apply to its repeats in this document (${mention.repeats || "none"})`;
  $("search").value = "";
  drawOptions(mention.options, mention.evidence);
  $("panel").scrollTop = 0;
}

// Without a position, the document's most doubtful mention is chosen.
async function show(number, position) {
  const shown = await ask(`documents/${number}`);
  const doubts = shown.mentions.map((mention) => (mention.status === "predicted" ? mention.confidence ?? 0 : 2));
  position ??= doubts.indexOf(doubts.reduce((a, b) => Math.min(a, b), 2));
  const mention = position >= 0 && (await ask(`documents/${number}/${position}`));
  const order = [...doubts.keys()].sort((a, b) => shown.mentions[a].spans[0][0] - shown.mentions[b].spans[0][0]);
  Object.assign(state, { number, position, order });
  $("panel").hidden = !mention;
  if (mention) drawPanel(mention);
  drawText(shown);
  drawQueue();
}

// From the queue, go on to what is next there. Elsewhere, go on through the document.
async function decide(ids) {
  if (state.position < 0) return;
  const { count } = await ask(`documents/${state.number}/${state.position}`, { ids, repeats: $("repeats").checked });
  const names = ids.map((id) => state.options.find((concept) => concept.id === id)?.name ?? id);
  say(`Saved “${$("mention").textContent}” as ${names.join(" + ") || "no concept"}${count > 1 ? `, ${count} times` : ""}.`);
  const [place, at] = [state.queue.findIndex(isHere), state.order.indexOf(state.position)];
  await loadQueue();
  const next = !state.isReading && (state.queue[Math.max(0, place)] ?? state.queue[0]);
  await (next ? show(next.document, next.position) : show(state.number, state.order[at + 1] ?? state.position));
}

const pick = (n) => state.options[n] && decide([state.options[n].id]);

function togglePart(n) {
  const id = state.options[n]?.id;
  if (!id) return;
  state.ids = state.ids.includes(id) ? state.ids.filter((other) => other !== id) : [...state.ids, id];
  $("options").children[n].classList.toggle("chosen", state.ids.includes(id));
  $("answer").replaceChildren("→ ", element("strong", "", state.ids.join(" + ") || "No concept"), " (Enter accepts)");
}

async function undo() {
  const place = await ask("undo", {});
  say(place ? "Undone." : "There is nothing to undo.");
  await loadQueue();
  if (place) await show(...place);
}

function alongQueue(step) {
  const here = state.queue.findIndex(isHere);
  const entry = state.queue[here < 0 ? 0 : here + step];
  state.isReading = false;
  return entry && show(entry.document, entry.position);
}

function alongText(step) {
  const position = state.order?.[state.order.indexOf(state.position) + step];
  state.isReading = true;
  return position === undefined || show(state.number, position);
}

function alongDocuments(step) {
  const number = state.number + step;
  state.isReading = true;
  return number < 1 || number > state.documents || show(number);
}

async function add(documents) {
  const numbers = [];
  for (let first = 0; first < documents.length; first += 20) {
    say(`Adding ${first + 1} of ${documents.length}…`);
    numbers.push(...(await ask("documents", { documents: documents.slice(first, first + 20) })));
  }
  say(`Added ${numbers.length} document(s).`);
  await loadQueue();
  state.isReading = numbers.length === 1;
  await (state.isReading ? show(numbers[0]) : alongQueue(0));
}

function parseRun(text) {
  return text.split("\n").flatMap((line, n) => {
    try {
      return line.trim() ? [{ id: `${n + 1}`, ...JSON.parse(line) }] : [];
    } catch {
      throw new Error(`Line ${n + 1} is not JSON. Give the JSONL of \`ligate link\`.`);
    }
  });
}

async function download(format) {
  const content = await (await request(`export?format=${format}`)).blob();
  const name = `reviewed${format === "brat" ? ".zip" : state.formats[format][0]}`;
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name }).click();
  say(`Exported ${name}.`);
}

const ACTIONS = {
  Enter: () => decide(state.ids),
  n: () => decide([]),
  a: () => $("repeats").click(),
  u: undo,
  j: () => alongQueue(1),
  k: () => alongQueue(-1),
  ArrowRight: () => alongText(1),
  ArrowLeft: () => alongText(-1),
  "]": () => alongDocuments(1),
  "[": () => alongDocuments(-1),
};

addEventListener("keydown", (event) => {
  if (event.target === $("search") && event.key === "Escape") {
    $("search").blur();
    act(() => show(state.number, state.position));
  }
  const isTyping = event.target.matches("textarea, select, #search") || $("adding").open;
  const isPressing = event.target.matches("button:focus-visible") && event.key === "Enter";
  if (isTyping || isPressing || event.metaKey || event.ctrlKey !== event.altKey) return;
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  if (event.key === "/") $("search").focus();
  else if (event.repeat && (digit || ["Enter", "n", "u"].includes(event.key))) say("A held key decides only once.");
  else if (ACTIONS[event.key]) act(ACTIONS[event.key]);
  else if (digit) act(() => (event.shiftKey ? togglePart : pick)(digit - 1));
  else return;
  event.preventDefault();
});

for (const [id, key] of Object.entries({ accept: "Enter", none: "n", undo: "u", earlier: "[", later: "]" })) {
  $(id).onclick = (event) => {
    if (event.detail) $(id).blur();
    act(ACTIONS[key]);
  };
}
$("finder").onsubmit = (event) => {
  const term = $("search").value;
  event.preventDefault();
  $("search").blur();
  act(async () => drawOptions(await ask(`search?term=${encodeURIComponent(term)}`)));
};
$("add").onclick = () => $("adding").showModal();
$("adding").onclose = () => document.activeElement.blur();
$("link").onclick = () => {
  const text = $("pasted").value;
  if (!text.trim()) return;
  act(async () => {
    await add([{ id: `Pasted text ${state.documents + 1}`, text }]);
    $("pasted").value = "";
  });
};
$("run").onchange = () => {
  const [file] = $("run").files;
  $("run").value = "";
  $("adding").close();
  act(async () => add(parseRun(await file.text())));
};
$("export").onchange = () => {
  const format = $("export").value;
  $("export").value = "";
  $("export").blur();
  act(() => download(format));
};

act(async () => {
  await loadQueue();
  $("export").append(...Object.keys(state.formats).map((name) => new Option(name, name)));
  drawQueue();
  if (!state.documents) $("adding").showModal();
  else await (state.queue.length ? alongQueue(0) : show(1));
});
