// Adding up time. A moment that two recorders heard counts once.
const endOf = event => event.clock_s + event.offset - event.onset;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const overlaps = (since, until, range) => until > range.since && since < range.until;

// Takes spans in order of their start.
function united(spans) {
  const result = [];
  for (const { since, until } of spans) {
    const last = result.at(-1);
    if (last && since <= last.until) last.until = Math.max(last.until, until);
    else result.push({ since, until });
  }
  return result;
}

const secondsWithin = (spans, { since, until }) => (
  sum(spans, span => Math.max(0, Math.min(span.until, until) - Math.max(span.since, since)))
);

function secondsByHour(spans) {
  const hours = new Map();
  for (const span of spans) {
    for (let hour = floorTo(span.since, HOUR_S); hour < span.until; hour += HOUR_S) {
      hours.set(hour, (hours.get(hour) ?? 0) + secondsWithin([span], { since: hour, until: hour + HOUR_S }));
    }
  }
  return hours;
}

// Each class's events that were not rejected, and the time that they fill.
function soundsByClass(events) {
  const classes = Map.groupBy(events.filter(event => event.verdict !== "rejected"), event => event.label);
  return [...classes].map(([label, own]) => (
    { label, own, spans: united(own.map(event => ({ since: event.clock_s, until: endOf(event) }))) }
  ));
}

// The time in which every chosen class was searched for. A class that only a person has named narrows nothing.
function searchedSpans(coverage, labels) {
  const searchedFor = (search, label) => search.labels.includes(label);
  const wanted = labels.filter(label => summary.searches.some(search => searchedFor(search, label)));
  const fitting = summary.searches.filter(search => wanted.every(label => searchedFor(search, label)));
  return united(coverage.filter(span => fitting.some(search => search.id === span.search)));
}
