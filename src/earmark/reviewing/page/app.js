// What the page shows follows from `state`, which lives in the address, so Back and bookmarks restore all of it.
const SHORTEST_VIEW_S = 2, SETTLE_MS = 200;
let backend, summary, shown = null, state = { axis: "clock" };
let refreshes = 0, answers = new Map(), settling = null;

const extent = () => summary.axes[state.axis];
const isChosen = label => state.labels.length === 0 || state.labels.includes(label);

function everything() {
  const { since, until } = extent(), pages = calendarPages();
  if (onClock() && (until - since > DAY_S || pages[0].since < floorTo(since, DAY_S) || pages.at(-1).until > until + DAY_S)) {
    return { since: pages[0].since, until: pages.at(-1).until };
  }
  return { since, until: Math.max(until, since + SHORTEST_VIEW_S) };
}

// A monitor opens on its last hour, and a long archive on its last day.
function firstView() {
  const { until, days } = extent();
  if (summary.live && onClock()) return { since: floorTo(until, 600) - 3000, until: floorTo(until, 600) + 600 };
  return calendarPages().length > 1 ? { since: days.at(-1), until: days.at(-1) + DAY_S } : everything();
}

function addressOf({ labels, ...rest }) {
  const pairs = [...Object.entries(rest), ...labels.map(label => ["label", label])];
  return `#${new URLSearchParams(pairs.filter(([, value]) => value !== ""))}`;
}

function openAddress() {
  const given = new URLSearchParams(location.hash.slice(1)), axes = Object.keys(summary.axes).sort();
  const oneOf = (name, values) => values.includes(given.get(name)) ? given.get(name) : values[0];
  $("nothing").hidden = axes.length > 0;
  Object.assign(document.querySelector("main"), { hidden: false, className: axes.length ? "" : "empty" });
  if (axes.length === 0) return;
  state = { axis: oneOf("axis", axes) };
  const since = parseFloat(given.get("since")), until = parseFloat(given.get("until"));
  Object.assign(state, until > since ? fitted(since, until) : firstView(), {
    source: oneOf("source", ["", ...extent().sources]), labels: given.getAll("label"), score: clamp(Math.round(+given.get("score")) || 0, 0, 100),
    show: oneOf("show", Object.keys(SHOWN)), order: oneOf("order", Object.keys(ORDERS)),
  });
  return refresh();
}

function go(changes) {
  Object.assign(state, changes);
  if (addressOf(state) !== location.hash) history.pushState(null, "", addressOf(state));
  refresh();
}

// Keeps a view within the days that the store knows.
function fitted(since, until) {
  const pages = calendarPages(), round = time => Math.round(time * 1000) / 1000;
  const [first, last] = onClock() ? [pages[0].since - DAY_S, pages.at(-1).until + DAY_S] : [0, everything().until];
  const lengthS = clamp(until - since, SHORTEST_VIEW_S, last - first), start = clamp(since, first, last - lengthS);
  return { since: round(start), until: round(start + lengthS) };
}

const show = (since, until) => go(fitted(since, until));

// A day or an hour that holds all the audio there is opens on that audio.
function showWithin(since, until) {
  const all = extent(), holdsAll = since <= all.since && all.until <= until && all.until - all.since < (until - since) / 4;
  if (holdsAll) show(all.since, all.until);
  else show(since, onClock() ? until : Math.max(since + SHORTEST_VIEW_S, Math.min(until, all.until)));
}

// During a gesture only the timeline moves. The rest follows, and one step enters the history, when it pauses.
function glide(since, until) {
  Object.assign(state, fitted(since, until));
  drawTimeline();
  clearTimeout(settling);
  settling = setTimeout(function settle() {
    if (drag) settling = setTimeout(settle, SETTLE_MS);
    else go({});
  }, SETTLE_MS);
}

function zoom(factor, around, move = show) {
  const { since, until } = state, inView = selected && overlaps(selected.clock_s, endOf(selected), state);
  around ??= inView ? clamp((selected.clock_s + endOf(selected)) / 2, since, until) : (since + until) / 2;
  move(around - (around - since) * factor, around + (until - around) * factor);
}

function pan(direction) {
  const lengthS = state.until - state.since, shiftS = direction * lengthS * (lengthS % HOUR_S ? 0.8 : 1);
  show(state.since + shiftS, state.until + shiftS);
}

function zoomToEvent() {
  const marginS = selected && Math.max(10, (endOf(selected) - selected.clock_s) / 4);
  if (selected) show(selected.clock_s - marginS, endOf(selected) + marginS);
}

function changeAxis(axis) {
  stop();
  selected = null;
  lastJudged = [];
  state.axis = axis;
  go({ ...firstView(), source: "" });
}

// From this moment, or from the next that was recorded. A saved page has only its excerpts.
function playFrom(time) {
  if (backend.served) {
    const span = shown.recorded.find(({ until }) => until > time + 0.05);
    return play({ since: span && span.since < state.until ? Math.max(time, span.since) : time, until: Math.max(state.until, time + 1) });
  }
  const event = listed.find(item => backend.hasAudio(item) && overlaps(time, time, eventStretch(item)));
  if (event) select(event);
  if (event) playEvent(event, time);
}

// A score passes a filter as it is shown, to two places.
const leastScore = () => state.score ? (state.score - 0.5) / 100 : undefined;

async function refresh({ stale = false, quietly = false } = {}) {
  const mine = ++refreshes, before = stale ? new Map() : answers;
  answers = new Map();
  // Only what a change touches is asked for again.
  const ask = (route, query) => {
    const key = route + JSON.stringify(query), kept = answers;
    if (!kept.has(key)) kept.set(key, before.get(key) ?? Promise.resolve(backend[route](query)));
    kept.get(key).catch(() => kept.delete(key));
    return kept.get(key);
  };
  if (!quietly) {
    tell(null);
    rows = { first: 0, count: PAGE_ROWS };
    $("list-scroll").scrollTop = 0;
  }
  drawControls();
  const { axis, source, since, until, labels } = state, min_score = leastScore(), page = calendarPage();
  const view = { axis, source, since, until }, month = { axis, source, since: page.since, until: page.until };
  const columns = clamp(Math.round($("plot").clientWidth), 100, 2000);
  document.body.ariaBusy = "true";
  try {
    const [found, coverage, levels, hours, monthCoverage] = await Promise.all([
      ask("events", { ...view, min_score }), ask("coverage", view), ask("levels", { ...view, columns }),
      ask("hours", { ...month, min_score }), ask("coverage", month),
    ]);
    // With too many events to hold, the totals come by the hour, and the list is of the chosen classes alone.
    const wholeHours = { ...view, since: floorTo(since, HOUR_S), until: -floorTo(-until, HOUR_S) };
    const [viewHours, list] = found.complete ? [[], found] : await Promise.all([
      ask("hours", { ...wholeHours, min_score }), labels.length ? ask("events", { ...view, min_score, label: labels }) : found,
    ]);
    if (mine !== refreshes) return;
    shown = {
      complete: found.complete, listsAll: list.complete, events: list.events, viewHours, levels, hours,
      classes: classTotals(found, viewHours), tiles: shown?.axis === axis ? shown.tiles : [], axis, pictured: quietly && shown?.pictured,
      searched: searchedSpans(coverage, labels), calendarSearched: searchedSpans(monthCoverage, labels),
      recorded: united(coverage), calendarRecorded: united(monthCoverage),
    };
    if (selected) selected = shown.events.find(event => event.id === selected.id && isChosen(event.label)) ?? (quietly ? selected : null);
    if (!selected) alsoSelected.clear();
    draw();
    // A verdict does not change the picture, which takes the longest.
    const query = { ...view, columns }, key = `spectrogram${JSON.stringify(query)}`;
    if (stale && !summary.live && shown.pictured) answers.set(key, Promise.resolve(shown.tiles));
    const tiles = await ask("spectrogram", query);
    if (mine !== refreshes) return;
    Object.assign(shown, { tiles, pictured: true });
    drawTimeline();
  } catch (error) {
    if (mine === refreshes) tell(error.message);
  }
  if (mine === refreshes) document.body.ariaBusy = "false";
}

// Longest first. A class is present if it has any event, even a rejected one.
function classTotals(found, viewHours) {
  const totals = found.complete
    ? soundsByClass(found.events).map(({ label, own, spans }) => ({ label, events: own.length, seconds: secondsWithin(spans, state) }))
    : [...Map.groupBy(viewHours, row => row.label)].map(([label, own]) => (
      { label, events: sum(own, row => row.events), seconds: sum(own, row => row.seconds) }
    ));
  const present = new Set([...totals, ...found.events].map(item => item.label));
  return [...new Set([...present, ...state.labels])]
    .map(label => ({ label, events: 0, seconds: 0, ...totals.find(item => item.label === label), present: present.has(label) }))
    .sort((a, b) => b.seconds - a.seconds);
}

function drawControls() {
  const sources = extent().sources;
  if ($("source").dataset.names !== JSON.stringify(sources)) {
    $("source").dataset.names = JSON.stringify(sources);
    $("source").replaceChildren(new Option("All", ""), ...sources.map(name => new Option(name, name)));
  }
  for (const name of ["source", "axis", "show", "order"]) $(name).value = state[name];
  $("source").parentElement.hidden = sources.length < 2;
  $("axis").parentElement.hidden = Object.keys(summary.axes).length < 2;
  if (state.score && !backend.served) {
    state.score = clamp(state.score, Math.floor(backend.weakestScore(state.axis) * 100 + 0.5) + !!backend.weakestScore(state.axis), 100);
  }
  $("min-score").value = state.score;
  $("min-score-text").value = scoreText(state.score / 100);
}

function draw() {
  drawCalendar();
  drawClasses();
  drawTimeline();
  drawList();
  drawInspector();
  const events = sum(shown.classes.filter(item => isChosen(item.label)), item => item.events);
  const judged = verdicts => shown.complete && shown.events.filter(event => isChosen(event.label) && SHOWN[verdicts](event)).length;
  const recordedS = secondsWithin(shown.recorded, state), unrecordedS = state.until - state.since - recordedS;
  $("totals").textContent = [
    counted(events, "event") + (state.labels.length ? ` of ${state.labels.map(className).join(", ")}` : "")
      + (shown.complete || (state.since % HOUR_S === 0 && state.until % HOUR_S === 0) ? "" : " in the hours that this time touches"),
    state.source && `from ${state.source}`,
    state.score && `score from ${scoreText(state.score / 100)}`,
    judged("checked") && `${number(judged("checked"))} checked by ear`,
    judged("rejected") && `${number(judged("rejected"))} more rejected`,
    recordedText(recordedS, secondsWithin(shown.searched, state)),
    unrecordedS >= 1 && `${lengthText(unrecordedS)} not recorded`,
  ].filter(Boolean).join(" · ");
}

function watchControls() {
  const showAll = () => go(everything());
  for (const name of ["source", "show", "order"]) $(name).onchange = () => go({ [name]: $(name).value });
  $("axis").onchange = () => changeAxis($("axis").value);
  $("month").onchange = () => {
    const { since, until } = calendarPages().find(page => page.name === $("month").value);
    show(since, until);
  };
  $("min-score").oninput = () => { $("min-score-text").value = scoreText($("min-score").value / 100); };
  $("min-score").onchange = () => go({ score: +$("min-score").value });
  $("all-classes").onclick = () => go({ labels: [] });
  $("earlier").onclick = () => pan(-1);
  $("later").onclick = () => pan(1);
  $("zoom-in").onclick = () => zoom(1 / 3);
  $("zoom-out").onclick = () => zoom(3);
  $("zoom-all").onclick = showAll;
  $("play-view").hidden = !backend.served;
  $("play-view").onclick = () => playing && !playing.event ? stop() : playFrom(state.since);
  if (backend.served) $("show").querySelector("[value=audio]").remove();

  const actions = new Map(Object.entries({
    j: () => step(1), k: () => step(-1), " ": toggleEvent, z: zoomToEvent, escape: () => (stop(), select(null)),
    c: () => judge("confirmed"), x: () => judge("rejected"), l: askForLabel, u: takeBack,
    arrowleft: () => pan(-1), arrowright: () => pan(1), "+": () => zoom(1 / 3), "=": () => zoom(1 / 3), "-": () => zoom(3), 0: showAll,
    arrowdown: () => step(1), arrowup: () => step(-1),
  }));
  addEventListener("keydown", key => {
    const name = key.key.toLowerCase(), moves = name === " " || name.startsWith("arrow");
    const taken = key.target.matches("#new-label, select") || (moves && key.target.matches("input"))
      || (name === " " && key.target.matches("button"))
      || ([" ", "arrowup", "arrowdown"].includes(name) && !selected && !playing);
    if (!shown || !actions.has(name) || taken || key.ctrlKey || key.metaKey || key.altKey) return;
    key.preventDefault();
    if (!(key.repeat && "cxu ".includes(name))) actions.get(name)();
  });
  // A control that was used with the pointer lets go of the keyboard, or Space would press it again.
  addEventListener("click", click => click.detail && click.target.closest("button, [type=checkbox]")?.blur());
  let byPointer = false;
  addEventListener("pointerdown", () => { byPointer = true; });
  addEventListener("keydown", () => { byPointer = false; });
  addEventListener("change", change => byPointer && change.target.matches("select, [type=range]") && change.target.blur());
  addEventListener("popstate", openAddress);
  const redraw = () => shown && (drawTimeline(), drawInspector());
  new ResizeObserver(redraw).observe($("ticks"));
  matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
}

try {
  backend = $("saved").textContent ? await savedBackend($("saved").textContent) : servedBackend();
  summary = await backend.summary();
  drawAbout();
  for (const watch of [watchControls, watchTimeline, watchList, watchInspector]) watch();
  if (summary.live) followLive();
  await openAddress();
} catch (error) {
  tell(error.message);
}
