// Where the page's answers come from: the server, or the data saved inside the page. Both take the same queries,
// {axis, since, until, source, label, min_score}, and give the same answers.
function servedBackend() {
  async function ask(route, query = {}, options = {}) {
    const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map(value => [name, value]));
    const search = new URLSearchParams(pairs.filter(([, value]) => value !== undefined && value !== ""));
    // Built on the origin, as fetch refuses an address that holds the password.
    const response = await fetch(`${location.origin}${location.pathname}api/${route}?${search}`, options).catch(() => {
      throw new Error("earmark does not answer. Is it still running?");
    });
    if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
    return response;
  }
  const json = route => async query => (await ask(route, query)).json();
  const routes = ["summary", "events", "hours", "coverage", "levels", "spectrogram", "live"];
  return {
    ...Object.fromEntries(routes.map(route => [route, json(route)])),
    served: true,
    hasAudio: () => true,
    sound: async query => ({ ...query, blob: await (await ask("sound", query)).blob() }),
    async judge(id, verdict, label) {
      const body = JSON.stringify({ verdict, label }), headers = { "Content-Type": "application/json" };
      return (await ask(`events/${id}`, {}, { method: "PUT", headers, body, keepalive: true })).json();
    },
  };
}

async function savedBackend(packed) {
  const unpack = text => new Response(new Blob([fromBase64(text)]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const [{ summary, axes }, excerpts] = await Promise.all(packed.split(" ").map(unpack));
  const fromSource = (item, query) => !query.source || item.source === query.source;
  const spansOf = name => query => axes[query.axis][name].filter(span => fromSource(span, query) && overlaps(span.since, span.until, query));
  const chosen = query => axes[query.axis].events.filter(event => (
    overlaps(event.clock_s, endOf(event), query) && fromSource(event, query) && event.score >= (query.min_score ?? 0)
    && (!query.label?.length || query.label.includes(event.label))
  ));
  // Where not every event was saved, every one that scores above the weakest saved one was.
  const holdsAll = ({ axis, min_score }) => axes[axis].complete || axes[axis].events.some(event => event.score < min_score);

  function countedHours(query) {
    return soundsByClass(chosen(query)).flatMap(({ label, own, spans }) => {
      const begun = Map.groupBy(own, event => floorTo(event.clock_s, HOUR_S));
      return [...secondsByHour(spans)].map(([clock_s, seconds]) => ({ clock_s, label, seconds, events: begun.get(clock_s)?.length ?? 0 }));
    });
  }

  return {
    served: false,
    excerpts: new Map(Object.entries(excerpts).map(([id, excerpt]) => [+id, excerpt])),
    // Below this score a page that lacks some events could not count truly.
    weakestScore: axis => axes[axis].complete ? 0 : axes[axis].events.reduce((least, event) => Math.min(least, event.score), 1),
    hasAudio: event => event.id in excerpts,
    summary: () => summary,
    events: query => ({ complete: holdsAll(query), events: chosen(query) }),
    coverage: spansOf("coverage"),
    levels: spansOf("levels"),
    hours(query) {
      const { hours } = axes[query.axis];
      const rows = query.min_score ? countedHours(query) : (Object.hasOwn(hours, query.source ?? "") ? hours[query.source ?? ""] : hours[""]);
      return rows.filter(row => overlaps(row.clock_s, row.clock_s + HOUR_S, query));
    },
    spectrogram(query) {
      const tiles = axes[query.axis].tiles.filter(tile => fromSource(tile, query));
      const close = query.until - query.since > 600 ? [] : query.event ? [{ id: query.event }] : chosen(query);
      const finer = close.map(event => excerpts[event.id]?.tile).filter(tile => tile && !(tile.step_s >= tiles[0]?.step_s));
      return [...tiles, ...finer];
    },
    sound: ({ event }) => ({ ...excerpts[event], blob: new Blob([fromBase64(excerpts[event].mp3)], { type: "audio/mpeg" }) }),
  };
}
