// The selected event, close up, and a person's verdict on it.
const CONTEXT_S = 1.5;
let inspected = null, saving = Promise.resolve(), unsaved = 0, lastJudged = [];

function drawInspector() {
  const event = selected;
  $("event").hidden = !event;
  $("no-event").hidden = !!event;
  $("inspector").classList.toggle("open", !!event);
  if (inspected?.id !== event?.id) $("relabel").hidden = true;
  if (!event) return inspected = null;

  const name = alsoSelected.size > 1 ? counted(alsoSelected.size, "event") : className(event.label);
  const badge = event.verdict && element("span", { className: `badge ${event.verdict}` }, verdictText(event));
  $("event-name").replaceChildren(swatch(event.label), element("span", {}, name), badge || "");
  const levels = [["LAeq", event.laeq_db], ["LAFmax", event.lafmax_db], ["peak", event.peak_db]].filter(([, level]) => level !== null);
  $("event-facts").textContent = [
    `${onClock() ? `${momentText(event.clock_s, { year: true })} · ` : ""}${lengthText(event.offset - event.onset)} · score ${scoreText(event.score)}`,
    levels.length && `${levels.map(([kind, level]) => `${kind} ${levelText(level)}`).join(" · ")} ${unitOf()}`,
    event.recording === event.source ? event.source : `${event.recording}, ${timeText(event.onset, { clock: false })} in`,
  ].filter(Boolean).join("\n");
  for (const button of $("verdicts").children) button.ariaPressed = String(button.dataset.verdict === event.verdict);
  $("play-event").hidden = !backend.hasAudio(event);
  const { since, until } = eventStretch(event), partial = since > event.clock_s + 0.1 || until < endOf(event) - 0.1;
  $("event-note").textContent = !backend.hasAudio(event) ? "This page holds no audio of this event."
    : partial ? `This page holds its loudest ${lengthText(until - since)}.` : "";

  if (inspected?.id !== event.id) {
    const marginS = backend.excerpts?.has(event.id) ? 0 : CONTEXT_S;
    const mine = inspected = { id: event.id, since: since - marginS, until: until + marginS, tiles: [] };
    const query = { axis: state.axis, source: event.source, since: mine.since, until: mine.until, event: event.id, columns: 600 };
    Promise.resolve(backend.spectrogram(query)).then(tiles => {
      mine.tiles = tiles;
      if (inspected === mine) drawCloseUp();
    }, error => tell(error.message));
  }
  drawCloseUp();
}

function drawCloseUp() {
  const { since, until, tiles } = inspected, share = time => clamp((time - since) / (until - since), 0, 1);
  paintSpectrogram(penOf($("event-picture")), tiles, since, until);
  drawTicks($("event-ticks"), since, until);
  const left = share(selected.clock_s), width = share(endOf(selected)) - left;
  Object.assign($("event-extent").style, { left: percent(left), width: percent(width), background: classColour(selected.label) });
}

const selectedEvents = () => alsoSelected.size > 1 ? listed.filter(event => alsoSelected.has(event.id)) : selected ? [selected] : [];

// The page moves on at once, and the verdicts are saved in the order in which they were given.
function judge(verdict, label, events = selectedEvents()) {
  if (events.length === 0 || !backend.served) return;
  lastJudged = verdict ? events : [];
  const last = listed.findIndex(event => event.id === events.at(-1).id), next = last < 0 ? null : listed[last + 1];
  unsaved += 1;
  saving = saving.then(async () => {
    try {
      for (const event of events) Object.assign(event, await backend.judge(event.id, verdict, label));
    } catch (error) {
      tell(`Not saved: ${error.message}`);
    }
    unsaved -= 1;
    if (!unsaved) refresh({ stale: true, quietly: true });
  });
  if (label && !summary.labels.includes(label)) summary.labels.push(label);
  $("relabel").hidden = true;
  if (verdict && next) select(next, { audible: $("autoplay").checked });
  else select(selected);
}

// By the time that a slip is noticed the page has moved on, and a filter may have taken its event off the list.
function takeBack() {
  if (lastJudged.length === 0 || selectedEvents().some(event => event.verdict)) return judge(null);
  select(lastJudged[0]);
  judge(null, undefined, lastJudged);
}

function askForLabel() {
  if (!selected || !backend.served) return;
  $("known-labels").replaceChildren(...summary.labels.map(label => new Option(className(label))));
  $("relabel").hidden = false;
  $("new-label").value = "";
  $("new-label").focus();
}

function saveLabel() {
  // "Dog bark" is the class dog_bark, and not a new one beside it.
  const typed = $("new-label").value.trim(), plain = label => className(label).toLowerCase();
  if (!typed) return;
  $("new-label").blur();
  judge("relabelled", summary.labels.find(label => plain(label) === plain(typed)) ?? typed);
}

function toggleEvent() {
  if (playing) stop();
  else if (selected) playEvent(selected);
}

function watchInspector() {
  $("verdicts").hidden = !backend.served;
  $("verdicts").onclick = click => {
    const verdict = click.target.closest("button")?.dataset.verdict;
    if (verdict && verdict === selected.verdict && alsoSelected.size < 2) judge(null);
    else if (verdict === "relabelled") askForLabel();
    else if (verdict) judge(verdict);
  };
  $("save-label").onclick = saveLabel;
  $("new-label").onkeydown = key => {
    if (key.key === "Enter") saveLabel();
    if (key.key === "Escape") $("relabel").hidden = true;
  };
  $("play-event").onclick = () => playing?.event === selected.id ? stop() : playEvent(selected);
  $("close-event").onclick = () => select(null);
  $("event-picture").onclick = click => {
    const time = inspected.since + click.offsetX / click.target.clientWidth * (inspected.until - inspected.since);
    if (backend.served) play({ since: time, until: inspected.until, event: selected.id });
    else playEvent(selected, time);
  };
  addEventListener("beforeunload", leaving => unsaved && leaving.preventDefault());
}
