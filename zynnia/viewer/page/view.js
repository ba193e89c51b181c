// Asks the station for its newest frames, one request at a time, so that a slow link skips frames and queues none.
// Whatever the station sends goes into the page as text nodes only.

const WIDTHS = [320, 480, 640, 960, 1280];
const SLOW_MS = 300; // to receive a reply
const QUICK_MS = 80;
const PATIENCE_MS = 10_000;
const SILENT_MS = 3000; // the station answers every second, even with nothing new
const RETRY_MS = 500;

const byId = (id) => document.getElementById(id);
const wish = { channel: null, large: "overlay", seen: [] };
let widthStep = 2;
let request;
let names = [];
let arrivals = [];
let silence;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function choose(change) {
  if ("channel" in change) arrivals = [];
  Object.assign(wish, change, { seen: [] });
  request.abort("chosen");
}

function setLink(text, linked) {
  if (byId("link").textContent !== text) byId("link").textContent = text;
  document.body.classList.toggle("linked", linked);
}

function makePanel(title, onclick) {
  const panel = byId("panel").content.firstElementChild.cloneNode(true);
  panel.querySelector(".title").textContent = panel.querySelector("canvas").ariaLabel = title;
  return Object.assign(panel, { onclick, name: title });
}

function paint(panel, bitmap) {
  const canvas = Object.assign(panel.querySelector("canvas"), { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

function showChannels(channels) {
  const now = channels.map((channel) => channel.name);
  if (JSON.stringify(now) !== JSON.stringify(names)) {
    names = now;
    const select = (channel) => () => choose({ channel });
    const tab = (name, channel) => Object.assign(element("button", name), { onclick: select(channel) });
    byId("tabs").replaceChildren(tab("All channels", null), ...names.map(tab));
    byId("wall").replaceChildren(...names.map((name, channel) => makePanel(name, select(channel))));
  }
  byId("tabs").hidden = names.length < 2;
  [...byId("tabs").children].forEach((tab, index) => (tab.ariaPressed = index - 1 === (wish.channel ?? -1)));
}

function showWall(channels, bitmaps) {
  channels.forEach(({ problem, frame }, index) => {
    const panel = byId("wall").children[index];
    panel.classList.toggle("stale", Boolean(problem));
    if (problem || frame) panel.querySelector(".note").textContent = problem || frame.caption;
    if (frame) paint(panel, bitmaps.get(`${index}.overlay`));
  });
}

function showPanels(panels, bitmaps) {
  const holder = byId("panels");
  if (panels.map(({ title }) => title).join() !== [...holder.children].map(({ name }) => name).join()) {
    holder.replaceChildren(...panels.map(({ title, view }) => makePanel(title, () => choose({ large: view }))));
    holder.style.setProperty("--small", Math.max(3, panels.length - 1));
  }
  panels.forEach(({ view, note, large }, index) => {
    const panel = holder.children[index];
    panel.classList.toggle("large", large);
    panel.querySelector(".note").textContent = panel.title = note;
    paint(panel, bitmaps.get(`${wish.channel}.${view}`));
  });
}

function showList(headings, rows) {
  const line = ([colour, cells]) => {
    const made = element("tr", ...cells.map((cell) => element("td", cell)));
    made.firstChild.insertAdjacentElement("afterbegin", element("i")).style.background = `rgb(${colour})`;
    return made;
  };
  const head = element("tr", ...headings.map((heading) => element("th", heading)));
  byId("list").replaceChildren(...(rows.length ? [head, ...rows.map(line)] : []));
}

function showChannel({ problem, rate, frame }, bitmaps) {
  byId("problem").textContent = problem;
  byId("channel").classList.toggle("stale", Boolean(problem));
  byId("panels").hidden = document.querySelector("aside").hidden = !wish.seen[wish.channel];
  if (!frame) return;
  const now = performance.now();
  arrivals = [...arrivals.filter((time, index) => now - time < 3000 || index === arrivals.length - 1), now];
  const shown = arrivals.length > 1 ? (1000 * (arrivals.length - 1)) / (now - arrivals[0]) : 0;
  const figures = { "Network, frames/s": rate.toFixed(1), "This page, frames/s": shown.toFixed(1), ...frame.figures };
  const figure = ([term, value]) => element("div", element("dt", term), element("dd", value));
  byId("figures").replaceChildren(...Object.entries(figures).map(figure));
  byId("caption").textContent = frame.caption;
  byId("source").textContent = frame.source;
  showPanels(frame.panels, bitmaps);
  showList(frame.headings, frame.rows);
}

function show({ title, channel, channels }, bitmaps) {
  document.title = `${title} · Zynnia`;
  byId("network").textContent = title;
  Object.assign(wish, { channel, seen: channels.map(({ frame }, index) => frame?.stamp ?? wish.seen[index] ?? "") });
  byId("wall").hidden = channel !== null;
  byId("channel").hidden = channel === null;
  showChannels(channels);
  if (channel === null) showWall(channels, bitmaps);
  else showChannel(channels[channel], bitmaps);
}

async function askForToken() {
  setLink("Locked", false);
  if (sessionStorage.token) byId("hint").textContent = "The station refused that token.";
  for (const id of ["tabs", "wall", "channel"]) byId(id).hidden = true;
  byId("login").hidden = false;
  byId("token").select();
  await new Promise((resolve) => (byId("login").onsubmit = (event) => resolve(event.preventDefault())));
  sessionStorage.token = byId("token").value.trim();
  byId("login").hidden = true;
}

async function refresh(signal) {
  const width = Math.min(WIDTHS[widthStep], WIDTHS.find((w) => w >= innerWidth * devicePixelRatio) ?? Infinity);
  const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
  const reply = await fetch("frames", { method: "POST", body: JSON.stringify({ ...wish, width }), headers, signal });
  if (reply.status === 401) return askForToken();
  if (!reply.ok) throw new Error((await reply.json()).error);
  const began = performance.now();
  const parts = await reply.formData();
  const took = performance.now() - began;
  const pictures = [...parts].filter(([name]) => name !== "state");
  const bitmaps = await Promise.all(pictures.map(async ([name, jpeg]) => [name, await createImageBitmap(jpeg)]));
  signal.throwIfAborted();
  if (took > SLOW_MS) widthStep = Math.max(0, widthStep - Math.ceil(took / SLOW_MS / 3));
  if (took < QUICK_MS && pictures.length) widthStep = Math.min(WIDTHS.length - 1, widthStep + 1);
  show(JSON.parse(parts.get("state")), new Map(bitmaps));
  setLink("Connected", true);
  clearTimeout(silence);
  silence = setTimeout(() => document.body.classList.contains("linked") && setLink("Waiting", false), SILENT_MS);
}

for (;;) {
  request = new AbortController();
  const patience = setTimeout(() => request.abort(), PATIENCE_MS);
  try {
    await refresh(request.signal);
  } catch (error) {
    if (request.signal.reason === "chosen") continue;
    console.warn(error);
    setLink("Reconnecting", false);
    widthStep = 0;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  } finally {
    clearTimeout(patience);
  }
  if (document.hidden) await new Promise(requestAnimationFrame); // which comes once the tab is in sight again
}
