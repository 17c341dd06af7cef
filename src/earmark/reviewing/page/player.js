// Playing a stretch of the time axis, a piece at a time, with a playhead.
const PIECE_S = 30, EVENT_MARGIN_S = 0.5;
let playing = null;

const eventStretch = event => (
  backend.excerpts?.get(event.id) ?? { since: event.clock_s - EVENT_MARGIN_S, until: endOf(event) + EVENT_MARGIN_S }
);

function playEvent(event, from = eventStretch(event).since) {
  if (backend.hasAudio(event)) play({ since: from, until: eventStretch(event).until, event: event.id });
  else stop();
}

async function play({ since, until, event }) {
  stop();
  const audio = $("player"), mine = playing = { event, at: since };
  const query = { axis: state.axis, source: state.source, event };
  const pieceFrom = time => backend.sound({ ...query, since: time, until: Math.min(until, time + PIECE_S) });
  showPlaying();
  try {
    let piece = await pieceFrom(since);
    while (piece && playing === mine) {
      // The next piece is fetched while this one plays. Where the recording ends, so does the playing.
      const next = until - piece.until > 0.05 ? pieceFrom(piece.until).catch(() => null) : null;
      URL.revokeObjectURL(audio.src);
      audio.src = URL.createObjectURL(piece.blob);
      audio.currentTime = Math.max(0, since - piece.since);
      mine.pieceSince = piece.since;
      await audio.play();
      await new Promise((ended, failed) => {
        audio.onended = ended;
        audio.onerror = () => failed(new Error("this browser cannot play the sound. Is there a sound device?"));
      });
      piece = await next;
    }
  } catch (error) {
    if (playing === mine) tell(error.message);
  }
  if (playing === mine) stop();
}

function stop() {
  playing = null;
  $("player").pause();
  showPlaying();
}

function setPlayButton(button, active) {
  button.classList.toggle("active", active);
  button.ariaLabel = button.title = active ? "Stop" : "Play";
}

function showPlaying() {
  setPlayButton($("play-view"), !!playing && !playing.event);
  setPlayButton($("play-event"), !!playing?.event && playing.event === selected?.id);
  for (const row of $("events").tBodies[0].rows) {
    const button = row.querySelector(".play");
    if (button) setPlayButton(button, +row.dataset.id === playing?.event);
  }
  movePlayheads(playing);
}

function movePlayheads(mine) {
  if (mine !== playing) return;
  if (playing?.pieceSince !== undefined) playing.at = playing.pieceSince + $("player").currentTime;
  for (const [playhead, range] of [[$("playhead"), state], [$("event-playhead"), inspected]]) {
    const share = playing && range ? (playing.at - range.since) / (range.until - range.since) : -1;
    playhead.hidden = share < 0 || share > 1;
    playhead.style.left = percent(share);
  }
  if (playing) requestAnimationFrame(() => movePlayheads(mine));
}
