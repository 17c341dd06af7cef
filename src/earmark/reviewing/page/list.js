// The list of events, and which of them are selected.
const PAGE_ROWS = 100, MAX_PRINTED_ROWS = 5000;
const ORDERS = {
  time: event => event.clock_s,
  loudest: event => -(event.lafmax_db ?? event.peak_db ?? -999),
  longest: event => event.onset - event.offset,
  surest: event => -event.score,
  doubtful: event => event.score,
};
const SHOWN = {
  all: () => true,
  unchecked: event => !event.verdict,
  checked: event => event.verdict && event.verdict !== "rejected",
  rejected: event => event.verdict === "rejected",
  audio: event => backend.hasAudio(event),
};
let listed = [], rows = { first: 0, count: PAGE_ROWS }, selected = null, alsoSelected = new Set();

const unitOf = (weighting = "") => ({ yes: "dB", no: "dBFS", partly: "dB or dBFS" })[extent().calibrated] + weighting;
const verdictText = event => event.verdict === "relabelled" ? `was ${className(event.model_label)}` : event.verdict ?? "";

function drawList({ first, count } = rows) {
  const key = ORDERS[state.order], weighted = shown.events.some(event => event.lafmax_db !== null);
  listed = shown.events.filter(event => isChosen(event.label) && SHOWN[state.show](event)).sort((a, b) => key(a) - key(b));
  if (first >= listed.length) first = rows.first = 0;
  const part = listed.slice(first, first + count), manySources = extent().sources.length > 1 && !state.source;
  const oneDay = floorTo(state.since, DAY_S) === floorTo(state.until - 0.01, DAY_S);
  const columns = [
    ["", "act", event => backend.hasAudio(event) && element("button", { className: "play", tabIndex: -1 })],
    ["Sound", "sound", event => element("span", {}, swatch(event.label), className(event.label))],
    ...(onClock() ? [] : [["File", "where", event => event.recording]]),
    ["Start", "", event => !onClock() ? timeText(event.onset) : oneDay ? timeText(event.clock_s) : momentText(event.clock_s)],
    ...(manySources && onClock() ? [["Source", "where wide", event => event.source]] : []),
    ["Length", "figure wide", event => lengthText(event.offset - event.onset)],
    ["Score", "figure", event => scoreText(event.score)],
    [`${weighted ? "LAFmax" : "Peak"}, ${unitOf()}`, "figure wide", event => levelText(weighted ? event.lafmax_db : event.peak_db)],
    ["Checked", "verdict", event => event.verdict && element("span", { className: `badge ${event.verdict}` }, verdictText(event))],
  ];
  $("events").tHead.replaceChildren(element("tr", {}, ...columns.map(([name, kind]) => element("th", { className: kind }, name))));
  $("events").tBodies[0].replaceChildren(...part.map(event => element(
    "tr", { data: { id: event.id }, className: event.verdict === "rejected" ? "struck" : "" },
    ...columns.map(([, kind, cell]) => element("td", { className: kind }, cell(event))),
  )));
  const which = part.length === listed.length ? "" : `${number(first + 1)} to ${number(first + part.length)} of `;
  const lacking = backend.served ? "Choose a shorter time to list all." : "The totals count all.";
  $("listed").textContent = `${which}${counted(listed.length, "event")} listed.`
    + (shown.listsAll ? "" : ` These are the highest scores. ${lacking}`);
  $("more").hidden = part.length === listed.length;
  markSelection();
  showPlaying();
}

function markSelection() {
  for (const row of $("events").tBodies[0].rows) {
    row.ariaSelected = String(+row.dataset.id === selected?.id || alsoSelected.has(+row.dataset.id));
  }
}

function select(event, { audible = false, others = [] } = {}) {
  selected = event;
  alsoSelected = new Set(others.map(other => other.id));
  const place = listed.findIndex(other => other.id === event?.id);
  if (place >= 0 && (place < rows.first || place >= rows.first + rows.count)) {
    rows = { first: floorTo(place, PAGE_ROWS), count: PAGE_ROWS };
    drawList();
  }
  markSelection();
  revealRow($("events").querySelector(`[data-id="${event?.id}"]`));
  drawLanes();
  drawInspector();
  if (event && audible) playEvent(event);
  else if (playing?.event) stop();
}

// Scrolls the list alone, as moving the page would take the timeline from under the pointer.
function revealRow(row) {
  if (!row) return;
  const scroller = $("list-scroll"), lowest = row.offsetTop + 2 * row.offsetHeight - scroller.clientHeight;
  scroller.scrollTop = clamp(scroller.scrollTop, lowest, row.offsetTop - 2 * row.offsetHeight);
}

function step(direction) {
  const place = listed.findIndex(event => event.id === selected?.id), next = listed[place < 0 ? 0 : place + direction];
  if (next) select(next, { audible: $("autoplay").checked });
}

function watchList() {
  $("events").tBodies[0].onclick = click => {
    const place = listed.findIndex(event => event.id === +click.target.closest("tr")?.dataset.id), event = listed[place];
    const anchor = listed.findIndex(other => other.id === selected?.id), onButton = click.target.matches(".play");
    if (!event) return;
    if (onButton && playing?.event === event.id) stop();
    else if (click.shiftKey && anchor >= 0 && backend.served) {
      getSelection().removeAllRanges();
      select(selected, { others: listed.slice(Math.min(anchor, place), Math.max(anchor, place) + 1) });
    } else select(event, { audible: onButton });
  };
  $("more").onclick = () => {
    rows = { first: Math.max(0, rows.first - 5 * PAGE_ROWS), count: rows.count + 10 * PAGE_ROWS };
    drawList();
  };
  addEventListener("beforeprint", () => shown && drawList({ first: 0, count: MAX_PRINTED_ROWS }));
  addEventListener("afterprint", () => shown && drawList());
}
