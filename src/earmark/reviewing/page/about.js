// What a reader needs to trust the rest: what was searched for, what could not be read, and what the file holds.
function drawAbout() {
  document.title = `${summary.title} · earmark`;
  $("title").textContent = summary.title;
  const jumpTo = id => () => $(id).scrollIntoView({ block: "center" });
  const notice = (text, kind, onclick) => element(onclick ? "button" : "span", { className: `badge ${kind}`, onclick }, text);
  const searched = new Set(summary.searches.flatMap(search => search.labels)), excerpts = [...backend.excerpts?.values() ?? []];
  const audioS = sum(excerpts, excerpt => excerpt.until - excerpt.since), untimed = summary.axes.clock && summary.axes.files;
  const what = searched.size > 3 ? `${searched.size} sounds` : [...searched].map(className).join(", ");
  $("notices").replaceChildren(...[
    notice(what ? `Searched for ${what}` : "Not searched for sounds", "", jumpTo("searched")),
    summary.failed && notice(`${counted(summary.failed, "recording")} failed`, "rejected", jumpTo("problems")),
    summary.warned && notice(counted(summary.warned, "warning"), "relabelled", jumpTo("problems")),
    untimed && notice(`${counted(untimed.files, "recording")} without a clock time`, "relabelled", () => changeAxis("files")),
    !backend.served && notice(excerpts.length ? `This file holds ${lengthText(audioS)} of audio` : "This file holds no audio", excerpts.length ? "relabelled" : ""),
  ].filter(Boolean));

  const files = sum(Object.values(summary.axes), axis => axis.files);
  $("searched").replaceChildren(
    element("h2", {}, "What was searched for"),
    ...summary.searches.map(search => element("p", {}, searchText(search))),
    element("p", { className: "note" }, [
      `earmark ${summary.version}${files ? ` read ${counted(files, "file")}` : ""}. No ${what ? "other " : ""}sound was looked for.`,
      what && "An event is a model's guess until someone has checked it by ear.",
      excerpts.length && `Whoever gets this file can hear ${counted(excerpts.length, "excerpt")}, and any speech in them.`,
    ].filter(Boolean).join(" ")),
  );

  $("problems").hidden = summary.problems.length === 0;
  const unlisted = summary.failed + summary.warned - summary.problems.length;
  $("problems").replaceChildren(
    element("h2", {}, "Not read, or read in part"),
    element("ul", {}, ...summary.problems.map(problemItem)),
    unlisted ? element("p", { className: "note" }, `And ${number(unlisted)} more.`) : "",
  );

  const keys = [
    ["J K", "Next or previous event"], ["Space", "Play or stop"], ["Z", "Zoom to the event"], ["← →", "Earlier or later"], ["+ − 0", "Zoom in, out, or to all"],
    ...(backend.served ? [["C X L", "Confirm, reject, relabel"], ["U", "Take back this verdict, or the last"], ["Shift", "Select rows, with a click"]] : []),
  ];
  $("keys").replaceChildren(...keys.flatMap(([names, meaning]) => [
    element("dt", {}, ...names.split(" ").map(name => element("kbd", {}, name))), element("dd", {}, meaning),
  ]));
  $("gestures").textContent = `Drag to move, Shift-drag to zoom${backend.served ? ", click the spectrogram to listen" : ""}.`;
}

function searchText(search) {
  const thresholds = new Map(Object.entries(search.thresholds ?? {}));
  const labels = search.labels.map(label => className(label) + (thresholds.has(label) ? ` (${scoreText(thresholds.get(label))})` : ""));
  return [
    `${search.by_example ? "The best matches to an example" : `Model ${search.model ?? "unknown"}`}: ${labels.join(", ")}.`,
    thresholds.size && "An event starts at the score in brackets.",
    search.loud_db !== null && `Anything above ${search.loud_db} dB is an event too.`,
    search.channel && `Channel ${search.channel} only.`,
    search.calibration_db ? `Levels are calibrated by ${levelText(search.calibration_db)} dB.` : "Levels are not calibrated.",
  ].filter(Boolean).join(" ");
}

function problemItem({ name, message, clock_s, failed }) {
  const when = clock_s === null ? "" : ` (${dayText(clock_s, { clock: true })}, ${timeText(clock_s, { clock: true })})`;
  return element("li", { className: failed ? "failed" : "" }, element("b", {}, name), `${when}: ${message}`);
}
