// The timeline: a lane of events for each class, the spectrogram and the sound level. Its text is in elements and
// its canvases use only colours that show on dark and on white, so it prints from either.
const LANE_PX = 20, MAX_LANES = 10, DRAG_PX = 4, GREY = "#8a8f98", LEVEL_COLOUR = "#3b7ff0";
let lanes = [], drag = null;

function drawTimeline() {
  const { since, until } = state, inView = shown.classes.filter(item => item.present).map(item => item.label).filter(isChosen);
  // Lanes for the whole calendar, where they fit, keep the picture still while the view moves.
  const inCalendar = [...new Set([...inView, ...shown.hours.map(row => row.label).filter(isChosen)])];
  const busiest = inCalendar.length <= MAX_LANES ? inCalendar : inView;
  const own = busiest.length > MAX_LANES ? busiest.slice(0, MAX_LANES - 1) : busiest;
  lanes = [...own.toSorted().map(label => [label]), ...(own.length < busiest.length ? [busiest.slice(own.length)] : [])];
  $("lanes").style.height = `${Math.max(1, lanes.length) * LANE_PX + 4}px`;
  $("levels").hidden = shown.levels.length === 0;

  const names = lanes.map((labels, lane) => {
    const text = labels.length > 1 ? `${labels.length} more` : className(labels[0]);
    return element("span", { title: text, className: "lane", style: { top: `${(lane + 0.5) * LANE_PX}px` } }, text);
  });
  drawLanes();
  const topDb = paintSpectrogram(withGaps($("picture")), shown.tiles, since, until);
  drawScale(topDb);
  const unpictured = topDb === null && shown.pictured && secondsWithin(shown.recorded, state) > 0;
  $("picture-note").hidden = !unpictured;
  $("picture-note").textContent = until - since > 600 ? "Zoom in to see the spectrogram." : "No audio was kept here.";
  const mark = (canvas, share, text) => (
    element("span", { style: { top: `${canvas.offsetTop + (1 - share) * canvas.clientHeight}px` } }, text)
  );
  names.push(...[[250, "250 Hz"], [1000, "1 kHz"], [2000, "2 kHz"], [4000, "4 kHz"]].map(([hz, text]) => mark($("picture"), heightOf(hz), text)));
  if (shown.levels.length) names.push(...drawLevels(withGaps($("levels"))).map(([share, text]) => mark($("levels"), share, text)));
  $("lane-names").replaceChildren(...names);
  drawTicks($("ticks"), since, until);
  $("range").textContent = rangeText(since, until);
}

const xOf = (time, width) => (time - state.since) / (state.until - state.since) * width;

// Hatches the time outside `spans`, so that it cannot pass for quiet.
function withGaps(canvas, spans = shown.recorded) {
  const { pen, width, height } = penOf(canvas);
  pen.strokeStyle = `${GREY}55`;
  for (let x = -height; x < width; x += 7) {
    pen.moveTo(x, height);
    pen.lineTo(x + height, 0);
  }
  pen.stroke();
  for (const { since, until } of spans) {
    const left = clamp(xOf(since, width), 0, width);
    pen.clearRect(left, 0, clamp(xOf(until, width), 0, width) - left, height);
  }
  return { pen, width, height };
}

function barOf(since, until, width) {
  const left = Math.max(-5, xOf(since, width));
  return [left, Math.max(2, Math.min(width + 5, xOf(until, width)) - left)];
}

function drawLanes() {
  const { pen, width } = withGaps($("lanes"), shown.searched);
  const laneOf = new Map(lanes.flatMap((labels, lane) => labels.map(label => [label, lane])));
  const bar = (label, since, until) => {
    const [left, length] = barOf(since, until, width);
    return [left, laneOf.get(label) * LANE_PX + 3, length, LANE_PX - 6];
  };
  pen.fillStyle = `${GREY}18`;
  lanes.forEach((_, lane) => pen.fillRect(0, lane * LANE_PX + 3, width, LANE_PX - 6));
  for (const row of shown.complete ? [] : shown.viewHours.filter(row => laneOf.has(row.label))) {
    pen.fillStyle = classColour(row.label);
    pen.globalAlpha = 0.15 + 0.85 * Math.sqrt(row.seconds / HOUR_S);
    pen.fillRect(...bar(row.label, row.clock_s, row.clock_s + HOUR_S));
  }
  for (const event of shown.complete ? shown.events.filter(event => laneOf.has(event.label)) : []) {
    const box = bar(event.label, event.clock_s, endOf(event)), rejected = event.verdict === "rejected";
    pen.fillStyle = rejected ? GREY : classColour(event.label);
    pen.globalAlpha = rejected ? 0.6 : 1;
    if (rejected) box.splice(1, 3, box[1] + box[3] / 2 - 1, box[2], 2);
    if (box[2] < 6) pen.fillRect(...box);
    else {
      pen.beginPath();
      pen.roundRect(...box, 3);
      pen.fill();
    }
  }
  if (selected && laneOf.has(selected.label)) {
    const [left, top, length, height] = bar(selected.label, selected.clock_s, endOf(selected));
    Object.assign(pen, { globalAlpha: 1, lineWidth: 1.5, strokeStyle: getComputedStyle(document.body).color });
    pen.beginPath();
    pen.roundRect(left - 2, top - 2, length + 4, height + 4, 4);
    pen.stroke();
  }
}

// LAeq as solid steps under a paler LAFmax. Returns the marks for its scale.
function drawLevels({ pen, width, height }) {
  const low = floorTo(shown.levels.reduce((least, row) => Math.min(least, row.laeq_db), Infinity) - 3, 10);
  const high = 10 + floorTo(shown.levels.reduce((most, row) => Math.max(most, row.lafmax_db), low), 10);
  // An interval may reach over missing audio.
  pen.beginPath();
  for (const span of shown.recorded) {
    const [left, length] = barOf(span.since, span.until, width);
    pen.rect(left, 0, length, height);
  }
  pen.clip();
  pen.fillStyle = LEVEL_COLOUR;
  for (const [key, alpha] of [["lafmax_db", 0.25], ["laeq_db", 0.85]]) {
    pen.globalAlpha = alpha;
    pen.beginPath();
    for (const row of shown.levels) {
      const [left, length] = barOf(row.since, row.until, width), tall = (row[key] - low) / (high - low) * height;
      pen.rect(left, height - tall, length, tall);
    }
    pen.fill();
  }
  const text = share => `${Math.round(low + share * (high - low))}`.replace("-", "−");
  return [[0.8, `${text(0.8)} ${unitOf("(A)")}`], [0.2, `${text(0.2)} ${unitOf("(A)")}`]];
}

function timeAt(pointer) {
  const box = $("plot").getBoundingClientRect();
  return state.since + clamp((pointer.clientX - box.left) / box.width, 0, 1) * (state.until - state.since);
}

function eventAt(pointer) {
  const box = $("lanes").getBoundingClientRect(), labels = lanes[Math.floor((pointer.clientY - box.top) / LANE_PX)] ?? [];
  const time = timeAt(pointer), reachS = (pointer.pointerType === "touch" ? 14 : 5) * (state.until - state.since) / box.width;
  const distance = event => Math.max(0, event.clock_s - time, time - endOf(event));
  const near = shown.events.filter(event => labels.includes(event.label) && distance(event) <= reachS);
  return near.sort((a, b) => distance(a) - distance(b))[0];
}

function endDrag() {
  drag = null;
  $("brush").hidden = true;
}

function watchTimeline() {
  const plot = $("plot");
  plot.onpointerdown = pointer => {
    if (pointer.button !== 0 || !pointer.isPrimary) return;
    drag = { x: pointer.clientX, time: timeAt(pointer), from: { ...state }, brushes: pointer.shiftKey, moved: false };
    plot.setPointerCapture(pointer.pointerId);
  };
  plot.onpointermove = pointer => {
    if (!drag) {
      const event = eventAt(pointer);
      plot.style.cursor = event ? "pointer" : "";
      plot.title = event ? `${className(event.label)}, ${momentText(event.clock_s)}` : "";
      return;
    }
    if (!pointer.isPrimary || (!drag.moved && Math.abs(pointer.clientX - drag.x) < DRAG_PX)) return;
    if (drag.brushes) {
      const [left, right] = [drag.time, timeAt(pointer)].sort((a, b) => a - b).map(time => xOf(time, 1));
      Object.assign($("brush"), { hidden: false });
      Object.assign($("brush").style, { left: percent(left), width: percent(right - left) });
    } else {
      const { since, until } = drag.from, shiftS = (drag.x - pointer.clientX) / plot.clientWidth * (until - since);
      glide(since + shiftS, until + shiftS);
    }
    drag.moved = true;
  };
  plot.onpointerup = pointer => {
    if (!drag || !pointer.isPrimary) return;
    const { moved, brushes, time } = drag, event = eventAt(pointer);
    endDrag();
    if (moved && brushes) show(Math.min(time, timeAt(pointer)), Math.max(time, timeAt(pointer)));
    else if (!moved && event) select(event, { audible: true });
    else if (!moved && pointer.clientY > $("picture").getBoundingClientRect().top) playFrom(time);
  };
  plot.onpointercancel = endDrag;  // a finger that scrolls the page
  plot.ondblclick = pointer => zoom(1 / 4, timeAt(pointer));
  plot.addEventListener("wheel", wheel => {
    const lengthS = state.until - state.since, scale = wheel.deltaMode ? 20 : 1;
    if (wheel.ctrlKey || wheel.metaKey) zoom(Math.exp(clamp(wheel.deltaY * scale, -60, 60) / 150), timeAt(wheel), glide);
    else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
      const shiftS = wheel.deltaX * scale / plot.clientWidth * lengthS;
      glide(state.since + shiftS, state.until + shiftS);
    } else return;
    wheel.preventDefault();
  }, { passive: false });
}
