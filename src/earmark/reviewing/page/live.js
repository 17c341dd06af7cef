// A monitor's sources as they are now, and new events as they are stored.
const LIVE_EVERY_MS = 1000, STORED_EVERY = 10;

function drawLive(sources) {
  $("live").hidden = sources.length === 0;
  $("live").replaceChildren(...sources.map(({ name, status, detail, level_db, level_unit, open_events }) => {
    const online = status === "online", heard = online && level_db !== null;
    const share = heard ? clamp((level_db - (level_unit.startsWith("dBFS") ? -90 : 20)) / 90, 0, 1) : 0;
    const sounds = open_events.map(({ label, duration_s }) => (
      element("span", { className: "badge" }, swatch(label), `${className(label)}, ${lengthText(Math.round(duration_s))}`)
    ));
    return element(
      "div", { className: `card source ${online ? "online" : ""}` },
      element("div", { className: "bar" }, element("h2", {}, name), element("b", {}, heard ? `${levelText(level_db)} ${level_unit}` : status)),
      element("div", { className: "meter", style: { "--share": percent(share) } }),
      element("p", { className: "note" }, ...(online && sounds.length ? sounds : [detail || (online ? "Listening" : "")])),
    );
  }));
}

async function followLive() {
  let sources = [], sounding = "", lost = false;
  for (let round = 1; ; round++) {
    try {
      drawLive(sources = await backend.live());
      if (lost) tell(null);
      lost = false;
      // An event is stored when it ends.
      const before = sounding;
      sounding = JSON.stringify(sources.map(source => source.open_events.map(event => event.label)));
      if (!document.hidden && !drag && !unsaved && round > 1 && (sounding !== before || round % STORED_EVERY === 0)) await takeInNews();
    } catch (error) {
      lost = true;
      tell(error.message);
      drawLive(sources.map(source => ({ ...source, status: "unknown", detail: "No answer from earmark" })));
    }
    await new Promise(resume => setTimeout(resume, LIVE_EVERY_MS));
  }
}

async function takeInNews() {
  const before = extent()?.until;
  summary = await backend.summary();
  drawAbout();
  if (before === undefined) return openAddress();
  // A view that showed the latest moment keeps it in sight.
  if (state.since <= before && before <= state.until && extent().until > state.until) {
    const shiftS = Math.ceil(extent().until - state.until + (state.until - state.since) / 10);
    Object.assign(state, { since: state.since + shiftS, until: state.until + shiftS });
    history.replaceState(null, "", addressOf(state));
  }
  await refresh({ stale: true, quietly: true });
}
