// Painting tiles of shades. 255 is a band at 0 dBFS, a step is half a decibel, and 0 is no audio.
const BANDS = 64, RANGE_DB = 70, QUIETEST_TOP_DB = -50;
const PALETTE_STOPS = [[6, 5, 18], [36, 17, 74], [90, 22, 126], [148, 43, 128], [208, 64, 111], [247, 112, 92], [254, 178, 123], [252, 248, 191]];
const PALETTE = Array.from({ length: 256 }, (_, shade) => {
  const place = shade / 255.01 * (PALETTE_STOPS.length - 1), [low, high] = PALETTE_STOPS.slice(Math.floor(place));
  return [...low.map((value, channel) => value + (high[channel] - value) * (place % 1)), 255];
});

// How far up a frequency lies: the bands run from 40 Hz to 8 kHz on Slaney's mel scale.
function heightOf(hz) {
  const mel = value => value < 1000 ? value * 3 / 200 : 15 + 27 * Math.log(value / 1000) / Math.log(6.4);
  return ((mel(hz) - mel(40)) / (mel(8000) - mel(40)) * (BANDS + 1) - 0.5) / BANDS;
}

// Each column is the loudest of all that it covers. Drawing a wide image narrow would drop short sounds.
function pooled(tiles, since, until, columns) {
  const shades = new Uint8Array(columns * BANDS), steps = new Float32Array(columns).fill(Infinity);
  const columnS = (until - since) / columns;
  for (const tile of tiles) {
    if (tile.since >= until) continue;
    const values = tile.values ??= fromBase64(tile.shades), count = values.length / tile.bands, stepS = Math.fround(tile.step_s);
    // Neighbours must round their shared edge alike, or a coarser tile shows between them as a sound that never was.
    const edgeOf = at => (tile.since - since + at * tile.step_s) / columnS;
    const last = Math.min(count, Math.ceil((until - tile.since) / tile.step_s));
    for (let at = Math.max(0, Math.floor((since - tile.since) / tile.step_s)); at < last; at++) {
      if (values[at * tile.bands] === 0) continue;
      const left = edgeOf(at), right = edgeOf(at + 1);
      const first = Math.min(columns - 1, Math.max(0, tile.step_s < columnS ? Math.floor(left) : Math.round(left)));
      for (let column = first; column < Math.min(columns, Math.max(first + 1, Math.round(right))); column++) {
        // A finer tile replaces a coarser one, and tiles of one kind are pooled.
        const fineness = stepS * (tile.bands === BANDS ? 1 : 1e6);
        if (Math.fround(fineness) < steps[column]) {
          shades.fill(0, column * BANDS, (column + 1) * BANDS);
          steps[column] = fineness;
        }
        for (let band = 0, place = column * BANDS; band < BANDS; band++, place++) {
          shades[place] = Math.max(shades[place], values[at * tile.bands + (band * tile.bands / BANDS | 0)]);
        }
      }
    }
  }
  return shades;
}

// Returns the level of the brightest colour, or null if there was nothing to paint.
function paintSpectrogram({ pen, width, height }, tiles, since, until) {
  const columns = Math.max(1, Math.round(width)), shades = pooled(tiles, since, until, columns);
  const loudest = shades.reduce((most, shade) => Math.max(most, shade), 0);
  if (!loudest) return null;
  const topDb = Math.max(QUIETEST_TOP_DB, Math.ceil((loudest - 255) / 2 / 10) * 10), pixels = new ImageData(columns, BANDS);
  shades.forEach((shade, at) => {
    const colour = PALETTE[clamp(Math.round(255 * (1 + ((shade - 255) / 2 - topDb) / RANGE_DB)), 0, 255)];
    if (shade) pixels.data.set(colour, 4 * ((BANDS - 1 - at % BANDS) * columns + Math.floor(at / BANDS)));
  });
  const image = element("canvas", { width: columns, height: BANDS });
  image.getContext("2d").putImageData(pixels, 0, 0);
  pen.drawImage(image, 0, 0, width, height);
  return topDb;
}

function drawScale(topDb) {
  const [low, canvas, high] = $("scale").children;
  $("scale").hidden = topDb === null;
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(PALETTE.flat()), 256), 0, 0);
  low.textContent = `${topDb - RANGE_DB}`.replace("-", "−");
  high.textContent = `${topDb} dBFS`.replace("-", "−");
}
