// Days and hours to click through, and the classes with their totals.
const MAX_DAYS = 42;

// The days that hold a recording, or one that failed. Where they are many, they come a month at a time.
function calendarPages() {
  const failed = onClock() ? summary.problems.filter(item => item.failed && item.clock_s !== null) : [];
  const days = [...new Set([...extent().days, ...failed.map(item => floorTo(item.clock_s, DAY_S))])].sort((a, b) => a - b);
  const pageOf = day => days.length <= MAX_DAYS ? "" : onClock() ? monthText(day) : dayText(floorTo(day, 30 * DAY_S));
  return [...Map.groupBy(days, pageOf)].map(([name, own]) => ({ name, days: own, since: own[0], until: own.at(-1) + DAY_S }));
}

function calendarPage() {
  const pages = calendarPages();
  return pages.findLast(page => page.since < state.until) ?? pages[0];
}

function drawCalendar() {
  const pages = calendarPages(), page = calendarPage();
  $("month").hidden = pages.length === 1;
  $("month").replaceChildren(...pages.map(({ name }) => new Option(name, name, false, name === page.name)));

  const heard = secondsByHour(shown.calendarSearched), recorded = secondsByHour(shown.calendarRecorded);
  const sounds = Map.groupBy(shown.hours.filter(row => isChosen(row.label)), row => row.clock_s);
  const failures = summary.problems.filter(item => item.failed && item.clock_s !== null && onClock());
  const failed = Map.groupBy(failures, item => floorTo(item.clock_s, HOUR_S));
  const fullest = Math.max(1, ...[...sounds.values()].map(rows => sum(rows, row => row.seconds)));
  const seesAll = page.days.every(day => day >= state.since - DAY_S && day < state.until) && state.until - state.since > DAY_S;
  const allSearched = [...recorded].every(([hour, seconds]) => seconds - (heard.get(hour) ?? 0) < 1);
  $("hatch-key").textContent = allSearched ? "not recorded" : "not recorded or not searched";
  $("failed-key").hidden = failures.length === 0;

  function hourCell(hour) {
    const rows = sounds.get(hour) ?? [], heardS = heard.get(hour) ?? 0, seconds = sum(rows, row => row.seconds);
    const main = rows.reduce((most, row) => row.seconds > most.seconds ? row : most, rows[0]);
    const facts = [
      onClock() ? `${dayText(hour)}, ${timeText(hour, { seconds: false })}` : `Hour ${hour / HOUR_S + 1}`,
      recorded.has(hour) ? recordedText(recorded.get(hour), heardS) : "not recorded",
      ...rows.map(row => `${className(row.label)}: ${counted(row.events, "event")}, ${lengthText(row.seconds)}`),
      ...(failed.get(hour) ?? []).slice(0, 3).map(item => `${item.name} failed`),
    ];
    const cell = element("button", {
      title: facts.join("\n"), ariaLabel: facts.join(". "), tabIndex: -1, data: { key: `hour ${hour}` },
      onclick: () => showWithin(hour, hour + HOUR_S),
      style: {
        "--heard": percent(heardS ? clamp(heardS / HOUR_S, 0.25, 1) : 0),
        ...(main && { "--colour": classColour(main.label), "--strength": percent(0.3 + 0.7 * Math.sqrt(seconds / fullest)) }),
      },
    });
    cell.classList.toggle("failed", failed.has(hour));
    return element("td", { className: !seesAll && overlaps(hour, hour + HOUR_S, state) ? "seen" : "" }, cell);
  }

  const rows = page.days.flatMap((day, at) => {
    const hours = Array.from({ length: 24 }, (_, hour) => day + hour * HOUR_S), own = hours.flatMap(hour => sounds.get(hour) ?? []);
    const heardS = sum(hours, hour => heard.get(hour) ?? 0), skipped = at && (day - page.days[at - 1]) / DAY_S - 1;
    const name = element("button", { className: "plain", data: { key: `day ${day}` }, onclick: () => showWithin(day, day + DAY_S) }, dayText(day));
    const title = `${counted(sum(own, row => row.events), "event")} in ${recordedText(sum(hours, hour => recorded.get(hour) ?? 0), heardS)}`;
    const total = element("td", { className: "total", title }, heardS || own.length ? lengthText(sum(own, row => row.seconds)) : "–");
    const gap = element("tr", {}, element("td", { colSpan: 26, className: "gap" }, `${counted(skipped, "day")} not recorded`));
    return [...(skipped ? [gap] : []), element("tr", {}, element("th", { scope: "row" }, name), ...hours.map(hourCell), total)];
  });
  const heads = [0, 6, 12, 18].map(hour => element("th", { colSpan: 6 }, onClock() ? `${twoDigits(hour)}:00` : `+${hour} h`));
  const columns = element("colgroup", {}, element("col"), element("col", { span: 24 }), element("col"));
  const head = element("tr", {}, element("td"), ...heads, element("th", { className: "total" }, "Sound"));
  refill($("calendar"), [columns, element("thead", {}, head), element("tbody", {}, ...rows)]);
}

function drawClasses() {
  const classes = shown.classes.filter(item => item.present || state.labels.includes(item.label));
  const longest = Math.max(1e-9, ...classes.map(item => item.seconds));
  const buttons = classes.map(({ label, events, seconds }) => element(
    "button",
    {
      data: { key: label }, ariaPressed: String(state.labels.includes(label)), className: isChosen(label) ? "" : "off",
      style: { "--colour": classColour(label), "--share": percent(seconds / longest) },
      onclick: () => go({ labels: state.labels.includes(label) ? state.labels.filter(other => other !== label) : [...state.labels, label] }),
    },
    swatch(label), element("span", { className: "name" }, className(label)),
    element("span", { className: "count" }, number(events)), element("span", { className: "length" }, lengthText(seconds)),
  ));
  refill($("classes"), buttons.length ? buttons : [element("p", { className: "note" }, "No events in this time.")]);
  $("all-classes").hidden = state.labels.length === 0;
}
