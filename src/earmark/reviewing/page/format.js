// Times, numbers and names as text. Times are the recorder's own clock, whatever the reader's time zone.
const HOUR_S = 3600, DAY_S = 24 * HOUR_S;
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

const floorTo = (value, step) => Math.floor(value / step) * step;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const twoDigits = value => String(Math.floor(value)).padStart(2, "0");
const number = value => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const className = label => label.replaceAll("_", " ");
const scoreText = score => (Math.round(score * 100) / 100).toFixed(2);
const levelText = level => level === null ? "–" : level.toFixed(1).replace("-", "−");
const onClock = () => state.axis === "clock";

function monthText(time) {
  const date = new Date(time * 1000);
  return `${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
}

function dayText(time, { year = false, clock = onClock() } = {}) {
  if (!clock) return `${Math.floor(time / DAY_S) * 24} h on`;
  const date = new Date(time * 1000);
  return `${WEEKDAYS[date.getUTCDay()]} ${date.getUTCDate()} ${year ? monthText(time) : MONTHS[date.getUTCMonth()]}`;
}

function timeText(time, { seconds = true, clock = onClock() } = {}) {
  const whole = Math.max(clock ? -Infinity : 0, Math.floor(time + 1e-3));
  const rest = clock ? whole - floorTo(whole, DAY_S) : whole;
  const hours = clock ? twoDigits(rest / HOUR_S) : Math.floor(rest / HOUR_S);
  return `${hours}:${twoDigits(rest / 60 % 60)}${seconds || !clock ? `:${twoDigits(rest % 60)}` : ""}`;
}

const momentText = (time, options) => onClock() ? `${dayText(time, options)}, ${timeText(time)}` : timeText(time);

function rangeText(since, until) {
  if (!onClock()) return `${timeText(since)} to ${timeText(until)} of the audio`;
  const seconds = until - since < HOUR_S, last = until - 0.01;
  const wholeDays = since % DAY_S === 0 && until % DAY_S === 0, oneDay = floorTo(since, DAY_S) === floorTo(last, DAY_S);
  const [from, to] = [since, until].map(time => timeText(time, { seconds }));
  if (oneDay) return dayText(since, { year: true }) + (wholeDays ? "" : `, ${from} to ${to}`);
  if (wholeDays) return `${dayText(since, { year: until - since > 180 * DAY_S })} to ${dayText(last, { year: true })}`;
  return `${dayText(since)} ${from} to ${dayText(until, { year: true })} ${to}`;
}

function lengthText(seconds) {
  if (seconds < 9.95) return `${seconds ? seconds.toFixed(1) : 0} s`;
  if (seconds < 99.5) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 100) return `${minutes} min`;
  if (minutes >= 600 || minutes % 60 === 0) return `${number(Math.round(minutes / 60))} h`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function recordedText(recordedS, searchedS) {
  const unsearched = recordedS - searchedS < 1 ? "" : searchedS ? `, ${lengthText(recordedS - searchedS)} of it not searched` : " but not searched";
  return `${lengthText(recordedS)} recorded${unsearched}`;
}

// A colour depends on the name alone, so a class keeps it from page to page. The commonest get hues far apart.
const CLASS_COLOURS = new Map(Object.entries({
  air_conditioner: "#5fa8d3", car_horn: "#e0a100", children_playing: "#e26bb0", dog_bark: "#e8702a", drilling: "#8a6fe0",
  engine_idling: "#8a9a2b", gun_shot: "#e0405a", jackhammer: "#a87b55", siren: "#3b7ff0", street_music: "#1fae8c",
  unknown: "#8a8f98",
}));

function classColour(label) {
  if (!CLASS_COLOURS.has(label)) {
    const hash = [...label].reduce((sum, letter) => Math.imul(sum ^ letter.codePointAt(0), 16777619) >>> 0, 2166136261);
    CLASS_COLOURS.set(label, `oklch(${0.58 + 0.07 * ((hash >>> 16) % 3)} 0.14 ${hash % 360})`);
  }
  return CLASS_COLOURS.get(label);
}

// Round times about `leastS` apart, each with its text. A tick at midnight names the day.
function timeTicks(since, until, leastS) {
  const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, ...[1, 2, 3, 6, 12].map(hours => hours * HOUR_S)];
  const stepS = steps.find(step => step >= leastS) ?? Math.ceil(leastS / DAY_S) * DAY_S, ticks = [];
  for (let time = Math.ceil(since / stepS) * stepS; time < until; time += stepS) {
    const isDay = onClock() && time % DAY_S === 0;
    const day = stepS > 20 * DAY_S ? dayText(time, { year: true }).slice(4) : dayText(time);
    ticks.push({ time, isDay, text: isDay ? day : timeText(time, { seconds: stepS < 60 }) });
  }
  return ticks;
}
