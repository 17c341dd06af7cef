// Building elements. Text only ever goes in as text, so no name can become markup.
const $ = id => document.getElementById(id);
const percent = share => `${100 * share}%`;

function element(tag, properties = {}, ...children) {
  const { style = {}, data = {}, ...rest } = properties, made = Object.assign(document.createElement(tag), rest);
  for (const [name, value] of Object.entries(style)) made.style.setProperty(name, value);
  Object.assign(made.dataset, data);
  made.append(...children.filter(child => child || child === 0));
  return made;
}

const swatch = label => element("i", { className: "swatch", style: { background: classColour(label) } });

// Replaces the children, and gives the keyboard's focus back to the one with the same key.
function refill(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) [...parent.querySelectorAll("[data-key]")].find(child => child.dataset.key === key)?.focus({ preventScroll: true });
}

// A cleared canvas's pen, in CSS pixels, and its size in them.
function penOf(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, pen = canvas.getContext("2d");
  canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
  canvas.height = Math.max(1, Math.round(height * devicePixelRatio));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

function drawTicks(parent, since, until) {
  const width = parent.clientWidth || 600, lengthS = until - since;
  const ticks = timeTicks(since, until, lengthS * 78 / width).filter(tick => (until - tick.time) / lengthS * width > 62);
  parent.replaceChildren(...ticks.map(({ time, isDay, text }) => (
    element("span", { className: isDay ? "day" : "", style: { left: percent((time - since) / lengthS) } }, text)
  )));
}

function tell(trouble) {
  $("trouble").textContent = trouble ? trouble[0].toUpperCase() + trouble.slice(1) : "";
  $("trouble").hidden = !trouble;
}

const fromBase64 = text => {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
};
